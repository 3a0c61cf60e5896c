#include "server/connections/liveness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <utility>

namespace rdmad {
namespace {

constexpr int kProbeSeconds = 4;
constexpr std::chrono::seconds kLongestSilence{22};
// The longest pause between two probes of a full window.
constexpr std::chrono::seconds kWindowProbePause{12};

void SetTcpOption(int connection, int option, int value) {
  setsockopt(connection, IPPROTO_TCP, option, &value, sizeof(value));
}

}  // namespace

Liveness::Liveness(int connection) {
  const int on = 1;
  setsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
  SetTcpOption(connection, TCP_KEEPIDLE, kProbeSeconds);
  SetTcpOption(connection, TCP_KEEPINTVL, kProbeSeconds);
}

bool Liveness::IsLost(int connection, Clock::time_point now) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  if (getsockopt(connection, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return false;
  // The pauses between probes of a full window double up to two minutes, but never reach past the
  // user timeout. So that is kept a little ahead, and never expires.
  if (info.tcpi_backoff > 0 && info.tcpi_unacked == 0) {
    if (!full_since_) full_since_ = now;
    const auto timeout =
        std::chrono::ceil<std::chrono::milliseconds>(now - *full_since_ + kWindowProbePause);
    SetTcpOption(connection, TCP_USER_TIMEOUT,
                 timeout.count() < INT32_MAX ? static_cast<int>(timeout.count()) : 0);
  } else if (std::exchange(full_since_, std::nullopt)) {
    SetTcpOption(connection, TCP_USER_TIMEOUT, 0);
  }
  const bool is_asking = info.tcpi_probes > 0 || info.tcpi_retransmits > 0;
  return is_asking && std::chrono::milliseconds(std::min(
                          info.tcpi_last_ack_recv, info.tcpi_last_data_recv)) > kLongestSilence;
}

}  // namespace rdmad

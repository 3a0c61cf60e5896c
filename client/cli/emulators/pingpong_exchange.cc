#include "client/cli/emulators/pingpong_exchange.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/status.h"

namespace rdmad::cli {
namespace {

constexpr std::chrono::seconds kExchangeTimeout{30};
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

}  // namespace

absl::StatusOr<PingpongSocket> PingpongSocket::Listen(const SocketAddress& address,
                                                      const Interrupt& interrupt) {
  PingpongSocket self(socket(address.generic.sa_family, SOCK_STREAM | kSocketFlags, 0), interrupt);
  const int fd = self.fd_.get();
  const int on = 1;
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(fd, &address.generic, address.size()) != 0 || listen(fd, 1) != 0) {
    return SystemError(errno, "cannot listen on " + address.ToString(),
                       "give an address of this host, and a free port");
  }
  return self;
}

absl::StatusOr<PingpongSocket> PingpongSocket::Dial(const SocketAddress& address,
                                                    const Interrupt& interrupt) {
  PingpongSocket self(socket(address.generic.sa_family, SOCK_STREAM | kSocketFlags, 0), interrupt);
  const int fd = self.fd_.get();
  int error = fd < 0 || connect(fd, &address.generic, address.size()) != 0 ? errno : 0;
  if (error == EINPROGRESS) {
    RDMAD_RETURN_IF_ERROR(self.Await(POLLOUT, false));
    socklen_t size = sizeof(error);
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  }
  if (error == 0) return self;
  return SystemError(error, "cannot connect to " + address.ToString(),
                     "start `ibv_rc_pingpong -g GID_INDEX` there first");
}

absl::StatusOr<PingpongSocket> PingpongSocket::Accept() const {
  while (true) {
    RDMAD_RETURN_IF_ERROR(Await(POLLIN, true));
    PingpongSocket accepted(accept4(fd_.get(), nullptr, nullptr, kSocketFlags), *interrupt_);
    if (accepted.fd_.valid()) return accepted;
    if (errno != EAGAIN && errno != ECONNABORTED) return SystemError(errno, "cannot accept a peer");
  }
}

SocketAddress PingpongSocket::local() const {
  SocketAddress address;
  socklen_t size = sizeof(address);
  getsockname(fd_.get(), &address.generic, &size);
  return address;
}

absl::Status PingpongSocket::Send(const std::string& text) const {
  // The tools take it in one read, and a new socket has room for it.
  if (send(fd_.get(), text.c_str(), text.size() + 1, MSG_NOSIGNAL) >= 0) return absl::OkStatus();
  return SystemError(errno, "cannot write to the peer", "see what it has printed");
}

absl::StatusOr<std::string> PingpongSocket::ReceiveAddress() const {
  return Receive(sizeof("0000:000000:000000:00000000000000000000000000000000"));
}

absl::Status PingpongSocket::ReceiveDone() const { return Receive(sizeof("done")).status(); }

absl::StatusOr<std::string> PingpongSocket::Receive(size_t length) const {
  std::string text(length, '\0');
  for (size_t filled = 0; filled < length;) {
    RDMAD_RETURN_IF_ERROR(Await(POLLIN, false));
    const ssize_t got = recv(fd_.get(), &text[filled], length - filled, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
      return absl::UnavailableError(
          "the peer hung up while addresses were swapped; see what it has printed. On RoCE the "
          "pingpong tools need -g, with the index of a GID that has a route here");
    }
    filled += std::max<ssize_t>(got, 0);
  }
  text.pop_back();
  return text;
}

absl::Status PingpongSocket::Await(int16_t events, bool patiently) const {
  const Clock::time_point limit = Clock::now() + kExchangeTimeout;
  while (!interrupt_->happened()) {
    pollfd ready{.fd = fd_.get(), .events = events};
    if (poll(&ready, 1, kReadTimeout.count()) > 0) return absl::OkStatus();
    if (!patiently && Clock::now() > limit) {
      return absl::DeadlineExceededError(
          "the peer does not answer; check the address, and that a pingpong tool runs there");
    }
  }
  return absl::CancelledError("interrupted");
}

}  // namespace rdmad::cli

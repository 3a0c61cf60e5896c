#include "dataplane/engines/soft/device.h"

#include <net/if.h>

#include <bit>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/engines/soft/multiplexer.h"
#include "dataplane/engines/soft/queue_pair.h"
#include "dataplane/engines/unpinned_domain.h"
#include "net/interfaces.h"

namespace rdmad::soft {
namespace {

// The transport's own limit.
constexpr uint32_t kLargestMessageBytes = 1U << 31;

class SoftSource final : public CompletionSource {
 public:
  SoftSource(UdpSocket& socket, WorkerContext& worker)
      : socket_(socket), worker_(worker), multiplexer_(socket) {}

  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& /*domain*/,
                                                             QueuePairConfig config) override {
    return soft::CreateQueuePair(socket_, multiplexer_, worker_, config);
  }

  Polled Poll(std::span<Completion> out) override { return multiplexer_.Poll(out); }
  void Flush() override { multiplexer_.Flush(); }

  // A socket is always armed.
  void Arm() override {}
  Sleep NextSleep() const override { return multiplexer_.NextSleep(); }
  void Wake() override {}

 private:
  UdpSocket& socket_;
  WorkerContext& worker_;
  Multiplexer multiplexer_;
};

class SoftDevice final : public UnpinnedDevice {
 public:
  explicit SoftDevice(std::unique_ptr<UdpSocket> socket) : socket_(std::move(socket)) {}

  bool has_clock() const override { return false; }

  absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) override {
    return std::make_unique<SoftSource>(*socket_, worker);
  }

 private:
  const std::unique_ptr<UdpSocket> socket_;
};

}  // namespace

absl::StatusOr<LocalPort> DescribePort(const Gid& address, uint16_t udp_port,
                                       const std::string& zone) {
  RDMAD_ASSIGN_OR_RETURN(const NetworkInterface link, OwnInterface("address", address, zone));
  const uint32_t overhead = LinkOverheadBytes(address);
  if (link.mtu_bytes < kMinMtu + overhead) {
    return absl::FailedPreconditionError(
        absl::StrFormat("the interface of %s has MTU %d, and RoCE needs at least %d; raise it",
                        address.ToIpString(), link.mtu_bytes, kMinMtu + overhead));
  }
  const uint32_t room = link.mtu_bytes - overhead;
  return LocalPort{.gid = address,
                   .udp_port = udp_port,
                   .mtu_bytes = std::min(std::bit_floor(room), kMaxMtu),
                   .max_message_bytes = kLargestMessageBytes,
                   .interface = link.name,
                   .zone = address.IsLinkLocal() ? link.name : zone};
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(LocalPort& port, int buffer_bytes) {
  RDMAD_ASSIGN_OR_RETURN(auto socket, UdpSocket::Bind({port.gid, port.udp_port,
                                                       if_nametoindex(port.interface.c_str())},
                                                      buffer_bytes));
  port.udp_port = socket->address().port();
  return std::make_unique<SoftDevice>(std::move(socket));
}

}  // namespace rdmad::soft

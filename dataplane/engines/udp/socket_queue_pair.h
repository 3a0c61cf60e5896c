// What the sockets of plain captures and those of images have in common.
#pragma once

#include <sys/epoll.h>

#include "base/status.h"
#include "dataplane/engines/udp/destination_sockets.h"
#include "dataplane/engines/udp/receive_only.h"
#include "dataplane/engines/unpinned_domain.h"
#include "net/ip_stack.h"

namespace rdmad::udp {

class SocketsQueuePair : public ReceiveOnlyQueuePair {
 public:
  SocketsQueuePair(const LocalPort& port, int buffer_bytes) : sockets_(port, buffer_bytes) {}

  LocalPort port() const override { return sockets_.port(); }
  EngineCounters counters() const override {
    const DestinationSockets::Counts counts = sockets_.counts();
    return {.drops = {{Drop::kSocketOverflow, counts.kernel_drops},
                      {Drop::kReaderBlocking, counts.blocked_drops},
                      {Drop::kDiscarded, counts.discarded}},
            .joined_on = sockets_.joined_on(),
            .failed_reassemblies_before = host_drops_.failed_reassemblies,
            .reverse_path_drops_before = host_drops_.reverse_path,
            .nic_losses_before = host_drops_.in_nics};
  }
  bool FollowNetwork() override { return sockets_.FollowNetwork(); }

 protected:
  DestinationSockets& sockets() { return sockets_; }

 private:
  const IpDrops host_drops_ = IpDrops::Read();
  DestinationSockets sockets_;
};

// Each worker's `Source` gets an epoll instance.
template <typename Source>
class SocketsDevice final : public UnpinnedDevice {
 public:
  explicit SocketsDevice(int buffer_bytes) : buffer_bytes_(buffer_bytes) {}

  bool has_clock() const override { return true; }

  absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) override {
    UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
    if (!epoll.valid()) return SystemError(errno, "cannot create an epoll instance");
    return std::make_unique<Source>(std::move(epoll), worker, buffer_bytes_);
  }

 private:
  const int buffer_bytes_;
};

}  // namespace rdmad::udp

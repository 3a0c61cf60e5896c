#pragma once

#include <memory>
#include <mutex>

#include "base/socket_address.h"
#include "base/unique_fd.h"
#include "dataplane/engines/soft/inbox.h"
#include "dataplane/engines/soft/outbox.h"

namespace rdmad::soft {

// The largest IP packet that the route from `from` to `to` carries. Sends nothing.
absl::StatusOr<uint32_t> RouteMtu(const SocketAddress& from, const SocketAddress& to);

// A UDP socket that is bound, and set up for RoCE. For one thread, but for the const methods.
class UdpSocket {
 public:
  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<UdpSocket>> Bind(const SocketAddress& address,
                                                         int buffer_bytes);

  int fd() const { return fd_.get(); }
  const SocketAddress& address() const { return address_; }
  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }

  // What the kernel dropped, nearly always because the receive buffer was full. A run counts once.
  uint64_t kernel_drops() const;
  uint64_t send_failures() const { return outbox_.failures(); }

 private:
  UdpSocket(UniqueFd fd, const SocketAddress& address)
      : fd_(std::move(fd)), address_(address), inbox_(fd_.get()), outbox_(fd_.get(), address) {}

  const UniqueFd fd_;
  const SocketAddress address_;
  Inbox inbox_;
  Outbox outbox_;
  // The worker never takes it.
  mutable std::mutex drops_mutex_;
  mutable uint64_t drops_ = 0;
};

}  // namespace rdmad::soft

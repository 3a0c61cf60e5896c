#pragma once

#include <sys/socket.h>

#include <array>
#include <memory>
#include <span>

#include "dataplane/base/counter.h"
#include "dataplane/base/gid.h"
#include "dataplane/base/socket_address.h"
#include "dataplane/base/unique_fd.h"
#include "dataplane/soft/packet.h"

namespace rdmad::soft {

// The largest IP packet that the route from `from` to `to` carries. Sends nothing.
absl::StatusOr<uint32_t> RouteMtu(const SocketAddress& from, const SocketAddress& to);

// A bound UDP socket that moves RoCE datagrams a batch per system call, and never blocks. For one
// thread, but for the const methods that return counts and addresses.
class UdpSocket {
 public:
  struct Datagram {
    const SocketAddress& from;
    // Longer than kLargestDatagram if the datagram was, though cut short.
    std::span<const std::byte> bytes;
  };

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<UdpSocket>> Bind(const SocketAddress& address,
                                                         int buffer_bytes);

  int fd() const { return fd_.get(); }
  const SocketAddress& address() const { return address_; }

  // Reads another batch, if the last one has been used up.
  void Receive();
  bool has_received() const { return !inbox_.empty(); }
  // The oldest datagram of the batch. It stays valid until the next Receive.
  Datagram Peek() const;
  void Pop() { ++inbox_.begin; }

  // Whether there is room for kBurstDatagrams more.
  bool can_queue() const { return outbox_.end < kBatchDatagrams; }
  static constexpr size_t kBurstDatagrams = 4;
  // Copies the packet, with its ICRC, into the next batch, and returns the copy.
  std::span<std::byte> Queue(const Packet& packet, const SocketAddress& to, const Marking& marking);
  // Sends as much of the batch as the kernel has room for.
  void Send();
  bool has_unsent() const { return !outbox_.empty(); }

  // Datagrams that the kernel dropped, nearly always because the receive buffer was full.
  uint64_t kernel_drops() const;
  // Datagrams that the kernel refused to send. The transport recovers from them as from any loss.
  uint64_t send_failures() const { return send_failures_.value(); }

 private:
  static constexpr size_t kBatchDatagrams = 32;
  static constexpr size_t kCapacity = kBatchDatagrams + kBurstDatagrams - 1;

  struct Batch {
    Batch();
    bool empty() const { return begin == end; }

    struct alignas(64) Buffer {
      // One word more than is valid, so that a longer datagram shows as too long.
      std::array<std::byte, kLargestDatagram + 4> bytes;
    };
    std::array<Buffer, kCapacity> buffers;
    std::array<SocketAddress, kCapacity> peers;
    std::array<iovec, kCapacity> vectors{};
    std::array<mmsghdr, kCapacity> headers{};
    size_t begin = 0;
    size_t end = 0;
  };

  // The control messages that set one datagram's traffic class and hop limit.
  struct alignas(cmsghdr) Controls {
    std::array<std::byte, 2 * CMSG_SPACE(sizeof(int))> bytes{};
  };

  UdpSocket(UniqueFd fd, const SocketAddress& address) : fd_(std::move(fd)), address_(address) {}

  const UniqueFd fd_;
  const SocketAddress address_;
  Batch inbox_;
  Batch outbox_;
  std::array<Controls, kCapacity> controls_;
  Counter send_failures_;
};

}  // namespace rdmad::soft

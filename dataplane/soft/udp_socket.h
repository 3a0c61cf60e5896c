#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <span>

#include "dataplane/base/counter.h"
#include "dataplane/base/gid.h"
#include "dataplane/base/unique_fd.h"
#include "dataplane/soft/packet.h"

namespace rdmad::soft {

sockaddr_in SocketAddress(const Gid& ipv4, uint16_t port);

// The largest IP packet that the route from `from` to `to` carries. Sends nothing.
absl::StatusOr<uint32_t> RouteMtu(const Gid& from, const sockaddr_in& to);

// A bound UDP socket that moves RoCE datagrams a batch per system call, and never blocks. For one
// thread, but for the const methods that return counts and addresses.
class UdpSocket {
 public:
  struct Datagram {
    const sockaddr_in& from;
    // Longer than kLargestDatagram if the datagram was, though cut short.
    std::span<const std::byte> bytes;
  };

  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<UdpSocket>> Bind(const Gid& address, uint16_t port);

  int fd() const { return fd_.get(); }
  const sockaddr_in& address() const { return address_; }

  // Reads another batch, if the last one has been used up.
  void Receive();
  bool has_received() const { return !inbox_.empty(); }
  // The oldest datagram of the batch. It stays valid until the next Receive.
  Datagram Peek() const;
  void Pop() { ++inbox_.begin; }

  bool can_queue() const { return outbox_.end < kBatchDatagrams; }
  // Copies the packet, with its ICRC, into the next batch.
  void Queue(const Packet& packet, const sockaddr_in& to);
  // Sends as much of the batch as the kernel has room for.
  void Send();
  bool has_unsent() const { return !outbox_.empty(); }

  // Datagrams that the kernel dropped, nearly always because the receive buffer was full.
  uint64_t kernel_drops() const;
  // Datagrams that the kernel refused to send. The transport recovers from them as from any loss.
  uint64_t send_failures() const { return send_failures_.value(); }

 private:
  static constexpr size_t kBatchDatagrams = 32;

  struct Batch {
    Batch();
    bool empty() const { return begin == end; }

    struct alignas(64) Buffer {
      // One word more than is valid, so that a longer datagram shows as too long.
      std::array<std::byte, kLargestDatagram + 4> bytes;
    };
    std::array<Buffer, kBatchDatagrams> buffers;
    std::array<sockaddr_in, kBatchDatagrams> peers{};
    std::array<iovec, kBatchDatagrams> vectors{};
    std::array<mmsghdr, kBatchDatagrams> headers{};
    size_t begin = 0;
    size_t end = 0;
  };

  UdpSocket(UniqueFd fd, const sockaddr_in& address) : fd_(std::move(fd)), address_(address) {}

  const UniqueFd fd_;
  const sockaddr_in address_;
  Batch inbox_;
  Batch outbox_;
  Counter send_failures_;
};

}  // namespace rdmad::soft

#pragma once

#include <sys/socket.h>

#include <array>
#include <span>

#include "base/counter.h"
#include "base/socket_address.h"
#include "dataplane/engines/soft/packet.h"

namespace rdmad::soft {

// Sends RoCE packets a batch per system call, and never blocks. Packets of one size for one peer
// may go as a run, which the kernel or the NIC cuts up (UDP_SEGMENT). For one thread, but for the
// count.
class Outbox {
 public:
  struct Queued {
    std::span<std::byte> datagram;
    // Whether it is in a run, and not its first.
    bool joined = false;
  };

  struct Way {
    bool operator==(const Way&) const = default;

    uint8_t traffic_class = 0;
    uint8_t hop_limit = Marking::kDefaultHopLimit;
    // The interface to leave by, or 0 for the routing table's.
    uint32_t egress = 0;
  };

  struct Manner {
    bool offloads = false;
    // The payload stays as it is until the next Send, and nobody looks at the datagram.
    bool lends = false;
  };

  Outbox(int fd, const SocketAddress& local);

  // For good.
  void LeaveOutChecksums();

  // Whether there is room for kBurstDatagrams more.
  bool can_queue() const {
    // A run costs the same whether it is full or not, so the last one may be finished.
    return end_ < kBatchRuns &&
           (used_bytes_ < kBatchBytes ||
            (runs_[end_ - 1].takes_more && used_bytes_ < kBatchBytes + kLongestRunBytes));
  }
  static constexpr size_t kBurstDatagrams = 4;
  // Puts the packet, with its ICRC, into the next batch.
  Queued Queue(const Packet& packet, const SocketAddress& to, const Way& way, Manner manner);
  // Sends as much of the batch as the kernel has room for.
  void Send();
  bool empty() const { return begin_ == end_; }

  // Datagrams that the kernel refused to send. The transport recovers from them as from any loss.
  uint64_t failures() const { return failures_.value(); }

 private:
  static constexpr size_t kBatchRuns = 32;
  static constexpr size_t kMostRuns = kBatchRuns + kBurstDatagrams - 1;
  // The kernel's limits, with room for the IP and UDP headers.
  static constexpr size_t kMostSegments = 64;
  static constexpr size_t kLongestRunBytes = 65400;
  static constexpr size_t kBatchBytes = 192 << 10;

  // Less is copied sooner than the kernel goes on to another range.
  static constexpr size_t kLeastLentBytes = 2048;
  static constexpr size_t kArenaBytes =
      kBatchBytes + kLongestRunBytes + kBurstDatagrams * kLargestDatagram;
  static constexpr size_t kMostLoans = kArenaBytes / kLeastLentBytes;

  // A payload that the kernel takes from where it is. Its place in the arena stays empty.
  struct Loan {
    std::byte* place = nullptr;
    std::span<const std::byte> payload;
  };

  struct Run {
    SocketAddress to;
    Way way;
    bool takes_more = false;
    uint16_t segment_bytes = 0;
    uint16_t segment_count = 0;
    iovec bytes{};
    alignas(cmsghdr) std::array<std::byte, 3 * CMSG_SPACE(sizeof(int)) +
                                               CMSG_SPACE(sizeof(in6_pktinfo))> controls{};
  };

  bool CanJoin(size_t bytes, const SocketAddress& to, const Way& way) const;
  msghdr HeaderOf(Run& run, std::span<iovec> ranges) const;
  void Describe();
  void CopyLoans();
  void SendSingly(const Run& run);

  const int fd_;
  const SocketAddress local_;
  bool can_offload_ = false;
  alignas(64) std::array<std::byte, kArenaBytes> arena_;
  size_t used_bytes_ = 0;
  std::array<Loan, kMostLoans> loans_;
  size_t loan_count_ = 0;
  std::array<iovec, kMostRuns + 2 * kMostLoans> ranges_{};
  std::array<Run, kMostRuns> runs_;
  std::array<mmsghdr, kMostRuns> headers_{};
  size_t begin_ = 0;
  size_t end_ = 0;
  Counter failures_;
};

}  // namespace rdmad::soft

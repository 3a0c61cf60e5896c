#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "base/unique_fd.h"
#include "dataplane/engines/settings.h"

namespace rdmad::udp {

// A socket for each destination, bound to it and a member of its group. So groups on one port
// cannot mix, each has a buffer of its own, and Linux's limit on groups per socket never applies.
// Open, Close and FollowNetwork are control methods; the counts and joined_on are thread-safe.
class DestinationSockets {
 public:
  struct Counts {
    // For want of room: at other times, and while a reader was holding every slot.
    uint64_t kernel_drops = 0;
    uint64_t blocked_drops = 0;
    // Datagrams that were still waiting at a Close, or came during it.
    uint64_t discarded = 0;
  };

  // As `buffer_bytes`, for sockets that nothing reads.
  static constexpr int kRefuseAll = 0;

  DestinationSockets(LocalPort port, int buffer_bytes)
      : port_(std::move(port)), buffer_bytes_(buffer_bytes) {}

  // All or nothing, and nothing if they are open. A port that was 0 stays the one that it got.
  absl::Status Open();
  // Leaves the groups and frees the ports.
  void Close();
  // As QueuePair's. An IPv4 socket joins again where it stands, with all that waits in it.
  bool FollowNetwork();

  const LocalPort& port() const { return port_; }
  // In the order of the destinations.
  std::span<const UniqueFd> sockets() const { return sockets_; }

  // As in EngineCounters.
  std::vector<std::string> joined_on() const;
  Counts counts() const;
  // The kernel's counts have 32 bits, so they must be read now and then. Returns
  // `kernel_drops`, or nothing rather than wait.
  std::optional<uint64_t> KeepCounting() const;
  // Says which of the two counts the drops go to from now on, and returns `blocked_drops`. Rather
  // than wait, it does nothing and returns nothing.
  std::optional<uint64_t> TrySetBlocked(bool is_blocked);

 private:
  void NameInterfaces();
  // Needs mutex_.
  void CountKernelDrops() const;

  LocalPort port_;
  const int buffer_bytes_;
  // The interface that each socket is tied to, or 0.
  std::vector<uint32_t> arrivals_;

  mutable std::mutex mutex_;
  std::vector<UniqueFd> sockets_;
  std::vector<std::string> joined_on_;
  mutable std::vector<uint32_t> drops_seen_;
  mutable Counts counts_;
  bool is_blocked_ = false;
};

}  // namespace rdmad::udp

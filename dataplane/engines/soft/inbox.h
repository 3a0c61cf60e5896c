#pragma once

#include <sys/socket.h>

#include <array>
#include <memory>
#include <span>

#include "base/socket_address.h"

namespace rdmad::soft {

// Reads a socket's datagrams a batch per system call, and never blocks. The kernel may hand over a
// run of them as one (UDP_GRO), which this takes apart again. For one thread.
class Inbox {
 public:
  struct Datagram {
    const SocketAddress& from;
    std::span<const std::byte> bytes;
    uint16_t place_in_run = 0;
  };

  explicit Inbox(int fd);

  // Reads another batch, if the last one has been used up. Returns whether any came.
  bool Receive();
  bool empty() const { return begin_ == end_; }
  // The oldest datagram of the batch. It stays valid until the next Receive.
  Datagram Peek() const {
    return {peers_[begin_], rest_.first(std::min(rest_.size(), segment_bytes_)), place_in_run_};
  }
  void Pop() {
    if (rest_.size() > segment_bytes_) {
      rest_ = rest_.subspan(segment_bytes_);
      ++place_in_run_;
    } else if (++begin_ != end_) {
      OpenRun();
    }
  }

 private:
  static constexpr size_t kMostRuns = 32;
  // About this much is read at a time, so that it is still in the cache when it is copied out.
  static constexpr size_t kBatchBytes = 256 << 10;
  // Holds any run. At a power of two apart, the buffers' starts would share a few cache sets.
  static constexpr size_t kBufferBytes = (64 << 10) + 4096 + 64;

  struct alignas(cmsghdr) Control {
    std::array<std::byte, CMSG_SPACE(sizeof(int))> bytes{};
  };

  void OpenRun();

  const int fd_;
  // Left uninitialised, so that only what is used becomes resident.
  const std::unique_ptr<std::array<std::byte, kMostRuns * kBufferBytes>> buffers_;
  std::array<SocketAddress, kMostRuns> peers_;
  std::array<iovec, kMostRuns> vectors_{};
  std::array<Control, kMostRuns> controls_;
  std::array<mmsghdr, kMostRuns> headers_{};
  size_t runs_to_ask_ = kMostRuns;
  size_t begin_ = 0;
  size_t end_ = 0;
  // Of run `begin_`.
  std::span<const std::byte> rest_;
  size_t segment_bytes_ = 0;
  uint16_t place_in_run_ = 0;
};

}  // namespace rdmad::soft

// What the worker tells readers, in this process and in others.
#pragma once

#include <atomic>
#include <cstdint>

namespace rdmad {

// Describes one received message.
struct Frame {
  uint32_t channel() const { return immediate & (kChannelCount - 1); }
  static constexpr uint32_t kChannelCount = 256;

  // Where its bytes are, from the start of the slots.
  uint64_t offset = 0;
  // Since the Unix epoch. The frames of one batch share a reading of the clock.
  int64_t receive_time_ns = 0;
  uint32_t length = 0;
  // 0 unless has_immediate.
  uint32_t immediate = 0;
  bool has_immediate = false;
};

// Follows the slots in their shared file. Its layout is part of the API.
struct alignas(64) SlotsTrailer {
  // Whether a copy of this frame, made before the call, is whole.
  bool StillHolds(uint64_t sequence) const {
    std::atomic_thread_fence(std::memory_order_acquire);
    return oldest.load(std::memory_order_acquire) <= sequence;
  }

  // Tells a reader that it has mapped the right file, and not one of that name on another host.
  uint64_t endpoint_id = 0;
  // The slots of frames below this may be overwritten.
  std::atomic<uint64_t> oldest = 0;
};

}  // namespace rdmad

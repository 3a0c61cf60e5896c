#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "dataplane/memory/mapping.h"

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

// An endpoint's slots, and the descriptors of the frames in them. Frames are numbered from 0
// without holes; those from oldest() up to end() are valid. One worker writes and never waits. Any
// number of LossyReaders copy, and then check that the worker had not yet retired what they copied.
class FrameLog {
 public:
  FrameLog(Mapping slots, uint32_t slot_count);

  std::span<std::byte> slots() const { return slots_.bytes(); }

  uint64_t oldest() const { return oldest_.load(std::memory_order_acquire); }
  uint64_t end() const { return end_.load(std::memory_order_acquire); }
  // Once true, end() is final.
  bool closed() const { return closed_.load(std::memory_order_acquire); }
  // Frames that were retired before any reader had seen them.
  uint64_t CountUnread();

  // The rest is for the writer.
  Frame& entry(uint64_t sequence) { return entries_[sequence & mask_]; }
  // Call before the slots of frames below `sequence` are posted again.
  void RetireBefore(uint64_t sequence) {
    oldest_.store(sequence, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  // Returns whether to wake the readers. They must then all ask again.
  bool PublishBefore(uint64_t sequence) {
    end_.store(sequence);
    if (sequence < wake_at_.load()) return false;
    wake_at_.store(kNever);
    return true;
  }
  void Close() { closed_.store(true, std::memory_order_release); }

 private:
  friend class LossyReader;
  static constexpr uint64_t kNever = UINT64_MAX;

  // Both need readers_mutex_.
  void MarkSeen(uint64_t begin, uint64_t end);
  void ForgetSeenBefore(uint64_t sequence);

  const Mapping slots_;
  std::vector<Frame> entries_;
  const uint64_t mask_;

  alignas(64) std::atomic<uint64_t> oldest_ = 0;
  std::atomic<uint64_t> end_ = 0;
  // The least end_ that a reader is waiting for.
  std::atomic<uint64_t> wake_at_ = kNever;
  std::atomic<bool> closed_ = false;

  // Shared among readers. The writer never takes it.
  alignas(64) std::mutex readers_mutex_;
  // Disjoint runs of frames that some reader has seen, begin to end, and a count of older ones.
  std::map<uint64_t, uint64_t> seen_;
  uint64_t seen_and_retired_ = 0;
};

}  // namespace rdmad

#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "dataplane/base/frame.h"
#include "dataplane/memory/mapping.h"

namespace rdmad {

struct SlotLayout {
  // Slots start on cache lines, so that a device writing one does not disturb a reader of the last.
  uint64_t stride() const { return (uint64_t{slot_bytes} + 63) / 64 * 64; }
  uint64_t total_bytes() const { return stride() * slot_count; }

  uint32_t slot_bytes = 0;
  uint32_t slot_count = 0;
};

// An endpoint's slots, and the descriptors of the frames in them. Frames are numbered from 0
// without holes; those from oldest() up to end() are valid. One worker writes, and shares nothing
// with the readers but a few numbers, so it never waits for one.
class FrameLog {
 public:
  static constexpr uint64_t kNever = UINT64_MAX;

  // The trailer goes into `memory` too, if there is room after the slots.
  FrameLog(Mapping memory, SlotLayout layout, uint64_t endpoint_id);

  const SlotLayout& layout() const { return layout_; }
  std::span<std::byte> slots() const { return memory_.bytes().first(layout_.total_bytes()); }
  std::span<const std::byte> PayloadOf(const Frame& frame) const {
    return slots().subspan(frame.offset, frame.length);
  }
  Frame& entry(uint64_t sequence) { return entries_[sequence & mask_]; }

  const SlotsTrailer& trailer() const { return trailer_; }
  uint64_t oldest() const { return trailer_.oldest.load(std::memory_order_acquire); }
  uint64_t end() const { return end_.load(); }

  // For the writer. Returns whether to wake the readers, who must then all ask again.
  bool PublishBefore(uint64_t sequence) {
    end_.store(sequence);
    if (sequence < wake_at_.load()) return false;
    wake_at_.store(kNever);
    return true;
  }
  // For the writer, once it has published all that it has: takes slots for the frames below
  // `wanted`, retiring what was in them, and returns how far it got. If held frames stop it short,
  // the next HoldFrom says so.
  uint64_t Claim(uint64_t wanted);

  // For readers. Returns whether end() is still below `wanted`; if so, PublishBefore will say when.
  bool WakeAt(uint64_t wanted);
  // For readers, one at a time. Keeps the frames from `sequence` on, or with kNever none, and
  // returns whether the writer must be told to claim again. A frame that is not yet held is safe
  // only if it is at or past an end() that was read after this call.
  bool HoldFrom(uint64_t sequence) {
    held_from_.store(sequence);
    return starved_.load() && starved_.exchange(false);
  }

 private:
  const Mapping memory_;
  const SlotLayout layout_;
  std::vector<Frame> entries_;
  const uint64_t mask_;
  SlotsTrailer private_trailer_;
  SlotsTrailer& trailer_;

  alignas(64) std::atomic<uint64_t> end_ = 0;
  // The least end_ that a reader is waiting for.
  std::atomic<uint64_t> wake_at_ = kNever;
  std::atomic<uint64_t> held_from_ = kNever;
  std::atomic<bool> starved_ = false;
};

}  // namespace rdmad

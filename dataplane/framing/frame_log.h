#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/frame.h"
#include "base/page_table.h"
#include "base/udp_address.h"
#include "dataplane/memory/mapping.h"

namespace rdmad {

struct SlotLayout {
  // Slots start on cache lines, so that a device writing one does not disturb a reader of the last.
  uint64_t stride() const { return (uint64_t{slot_bytes} + 63) / 64 * 64; }
  uint64_t total_bytes() const { return stride() * slot_count; }

  uint32_t slot_bytes = 0;
  uint32_t slot_count = 0;
  // Whether each frame has a source address.
  bool for_datagrams = false;
};

// The pages of the endpoint's region, if frames can be those.
struct PageLayout {
  std::shared_ptr<const Mapping> region;
  uint32_t bytes = 0;
  uint32_t count = 0;
  bool has_metadata = false;
  // Whether the sender is to wait before it touches a page that a lossless reader holds.
  bool are_held = false;
  // See PageTable.
  std::optional<uint32_t> crc_mask;
};

// An endpoint's slots, and the descriptors of the frames in them. Frames are numbered from 0
// without holes; those from oldest() up to end() are valid. One worker writes, and shares nothing
// with the readers but a few numbers, so it never waits for one.
class FrameLog {
 public:
  static constexpr uint64_t kNever = UINT64_MAX;

  // What follows the slots in their shared file: the trailer, and the pages' marks.
  static uint64_t TailBytes(const PageLayout& pages) {
    return sizeof(SlotsTrailer) + pages.count * sizeof(PageMark);
  }

  // The tail goes into `memory` too, if there is room after the slots.
  FrameLog(Mapping memory, SlotLayout layout, uint64_t endpoint_id, PageLayout pages = {});

  const SlotLayout& layout() const { return layout_; }
  std::span<std::byte> slots() const { return memory_.bytes().first(layout_.total_bytes()); }
  std::span<const std::byte> PayloadOf(const Frame& frame) const {
    return (frame.kind == FrameKind::kPage ? pages_.region->bytes() : slots())
        .subspan(frame.offset, frame.payload_length());
  }
  Frame& entry(uint64_t sequence) { return entries_[sequence & mask_]; }
  // That and the next ones, as far as they lie side by side.
  std::span<Frame> entries_from(uint64_t sequence) {
    return std::span(entries_).subspan(sequence & mask_);
  }
  // If the slots are for datagrams.
  UdpAddress& source(uint64_t sequence) { return sources_[sequence & mask_]; }

  const PageLayout& pages() const { return pages_; }
  // For a page, if they have metadata.
  FrameMetadata& metadata(uint64_t sequence) { return metadata_[sequence & mask_]; }
  const PageTable& page_table() const { return page_table_; }
  // For the writer.
  PageMark& mark(uint64_t page) { return marks_[page]; }

  const SlotsTrailer& trailer() const { return trailer_; }
  uint64_t oldest() const { return trailer_.oldest.load(std::memory_order_acquire); }
  uint64_t end() const { return end_.load(); }
  // The first frame that a lossless reader holds or will hold, or kNever.
  uint64_t held_from() const { return held_from_.load(); }
  // How many frames a lossless reader can hold before the sender waits: the slots, or fewer.
  uint64_t window() const { return window_.load(std::memory_order_relaxed); }
  // For the writer.
  void set_window(uint64_t frames) { window_.store(frames, std::memory_order_relaxed); }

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
  bool HoldsTail() const {
    return memory_.bytes().size() >= layout_.total_bytes() + TailBytes(pages_);
  }

  const Mapping memory_;
  const SlotLayout layout_;
  const PageLayout pages_;
  std::vector<Frame> entries_;
  std::vector<FrameMetadata> metadata_;
  std::vector<UdpAddress> sources_;
  const uint64_t mask_;
  SlotsTrailer private_trailer_;
  std::vector<PageMark> private_marks_;
  SlotsTrailer& trailer_;
  PageMark* const marks_;
  const PageTable page_table_;

  alignas(64) std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> window_;
  // The least end_ that a reader is waiting for.
  std::atomic<uint64_t> wake_at_ = kNever;
  std::atomic<uint64_t> held_from_ = kNever;
  std::atomic<bool> starved_ = false;
};

}  // namespace rdmad

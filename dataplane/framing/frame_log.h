#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/crc32.h"
#include "dataplane/framing/announcer.h"
#include "dataplane/memory/mapping.h"
#include "ring/links.h"
#include "ring/payloads.h"

namespace rdmad {

struct SlotLayout {
  // Slots start on cache lines, so that a device writing one does not disturb a reader of the last.
  uint64_t stride() const { return (uint64_t{slot_bytes} + 63) / 64 * 64; }
  uint64_t total_bytes() const { return stride() * slot_count; }

  uint32_t slot_bytes = 0;
  uint32_t slot_count = 0;
  // Whether each frame has a source address.
  bool for_datagrams = false;
  // 0 unless the frames are images.
  uint32_t image_record_bytes = 0;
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

// An endpoint's slots and its ring, as the one worker that writes them sees them. Frames are
// numbered from 0 without holes; those from oldest() up to end() are valid. It never waits for a
// reader.
class FrameLog {
 public:
  static constexpr uint64_t kNever = ring::kNever;

  // Of what follows the slots in their shared file: the trailer, the pages' marks and the ring.
  static ring::Shape ShapeOf(const SlotLayout& layout, const PageLayout& pages);
  static uint64_t TailBytes(const SlotLayout& layout, const PageLayout& pages);

  // The tail goes into `memory` too, if there is room after the slots.
  FrameLog(Mapping memory, SlotLayout layout, uint64_t endpoint_id, PageLayout pages = {});
  // Goes on with the ring that an earlier writer has left in `memory`, at whatever moment.
  FrameLog(Mapping memory, SlotLayout layout, const ring::View& view, PageLayout pages);

  // The first group is for any thread.

  const SlotLayout& layout() const { return layout_; }
  const PageLayout& pages() const { return pages_; }
  const ring::View& view() const { return view_; }
  ring::Links& links() { return links_; }
  std::span<std::byte> slots() const { return memory_.bytes().first(layout_.total_bytes()); }
  // With the tail, if that is there too.
  std::span<std::byte> memory() const { return memory_.bytes(); }
  const ring::Payloads& payloads() const { return payloads_; }
  std::span<const std::byte> PayloadOf(const Frame& frame) const { return payloads_.Of(frame); }
  const PageTable& page_table() const { return payloads_.page_table(); }

  uint64_t oldest() const { return view_.trailer->oldest.load(std::memory_order_acquire); }
  uint64_t end() const { return view_.header->end.load(); }
  // How many frames a lossless reader can hold before the sender waits: the slots, or fewer.
  uint64_t window() const { return view_.header->window.load(std::memory_order_relaxed); }
  // While the writer is short of slots, so many have images that are not yet frames.
  uint32_t unfinished() const { return unfinished_.load(std::memory_order_relaxed); }
  // After a release. Returns whether the writer must be told to claim again.
  bool TakeStarved() { return starved_.load() && starved_.exchange(false); }
  // After a link has come to hold frames from before the end. When it returns, those of them that
  // are not below oldest() stay.
  void NoteEarlierHold();

  // The rest is for the writer.

  Frame& entry(uint64_t sequence) { return view_.frame(sequence); }
  // That and the next ones, as far as they lie side by side.
  std::span<Frame> entries_from(uint64_t sequence) {
    return {&entry(sequence), view_.frames + view_.mask + 1};
  }
  // If the slots are for datagrams.
  DatagramSource& source(uint64_t sequence) { return view_.sources[sequence & view_.mask]; }
  // For a page, if they have metadata.
  FrameMetadata& metadata(uint64_t sequence) { return view_.metadata[sequence & view_.mask]; }
  PageMark& mark(uint64_t page) { return view_.marks[page]; }
  void set_window(uint64_t frames) {
    view_.header->window.store(frames, std::memory_order_relaxed);
  }
  void set_unfinished(uint32_t slots) { unfinished_.store(slots, std::memory_order_relaxed); }
  Announcer& announcer() { return announcer_; }

  // These two wake the readers in other processes, and return whether to wake those in this one.
  bool PublishBefore(uint64_t sequence) {
    view_.header->end.store(sequence);
    return links_.Wake(sequence);
  }
  // See EventWriter::Publish.
  bool PublishEvents(bool all) { return announcer_.writer().Publish(all) && links_.Wake(kNever); }

  // The first frame that a reader holds or will hold, or kNever. It looks at the readers' cursors
  // only if it does not know that to be `enough` or more, and may then give less than the truth.
  uint64_t HeldFrom(uint64_t enough) {
    return released_ >= enough && !has_earlier_hold_.load() ? released_ : Look();
  }
  // Once it has published all that it has: takes slots for the frames below `wanted`, retiring what
  // was in them, and returns how far it got. If held frames stop it short, TakeStarved says so.
  uint64_t Claim(uint64_t wanted);
  // Makes the next release in another process send word. A last Claim must follow.
  void RequestRelease() { ++view_.header->release_request; }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  uint64_t Look();

  const Mapping memory_;
  const SlotLayout layout_;
  const PageLayout pages_;
  std::vector<CacheLine> private_tail_;
  const ring::View view_;
  const ring::Payloads payloads_{view_, slots(),
                                 pages_.region ? pages_.region->bytes() : std::span<std::byte>(),
                                 Crc32OfWhole};
  ring::Links links_{*view_.header};
  Announcer announcer_{view_};
  // No frame below this is held, unless the flag is set.
  uint64_t released_ = 0;
  std::atomic<bool> has_earlier_hold_ = false;
  ring::Visits claims_;
  std::atomic<bool> starved_ = false;
  std::atomic<uint32_t> unfinished_ = 0;
};

}  // namespace rdmad

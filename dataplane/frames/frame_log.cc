#include "dataplane/frames/frame_log.h"

#include <algorithm>
#include <bit>
#include <new>

namespace rdmad {

// With an entry for every slot, a descriptor is overwritten only after its frame has been retired.
FrameLog::FrameLog(Mapping memory, SlotLayout layout, uint64_t endpoint_id, PageLayout pages)
    : memory_(std::move(memory)),
      layout_(layout),
      pages_(std::move(pages)),
      entries_(std::bit_ceil(layout.slot_count)),
      metadata_(pages_.has_metadata ? entries_.size() : 0),
      sources_(layout.for_datagrams ? entries_.size() : 0),
      mask_(entries_.size() - 1),
      private_marks_(HoldsTail() ? 0 : pages_.count),
      trailer_(HoldsTail() ? *new (&memory_.bytes()[layout.total_bytes()]) SlotsTrailer()
                           : private_trailer_),
      marks_(HoldsTail() ? new (&trailer_ + 1) PageMark[pages_.count] : private_marks_.data()) {
  trailer_.endpoint_id = endpoint_id;
}

uint64_t FrameLog::Claim(uint64_t wanted) {
  if (wanted <= layout_.slot_count) return wanted;
  uint64_t oldest_left = wanted - layout_.slot_count;
  if (held_from_.load() < oldest_left) {
    // A release between the two looks either is seen by the second, or sees the flag.
    starved_.store(true);
    oldest_left = std::min(oldest_left, held_from_.load());
  }
  if (oldest_left > oldest()) {
    trailer_.oldest.store(oldest_left, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  return oldest_left + layout_.slot_count;
}

bool FrameLog::WakeAt(uint64_t wanted) {
  for (uint64_t least = wake_at_.load(); wanted < least;) {
    if (wake_at_.compare_exchange_weak(least, wanted)) break;
  }
  return end() < wanted;
}

}  // namespace rdmad

#include "dataplane/framing/frame_log.h"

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
      marks_(HoldsTail() ? new (&trailer_ + 1) PageMark[pages_.count] : private_marks_.data()),
      page_table_({marks_, pages_.count}, pages_.bytes, pages_.crc_mask),
      window_(layout.slot_count) {
  trailer_.endpoint_id = endpoint_id;
}

uint64_t FrameLog::Claim(uint64_t wanted) {
  const uint64_t room = window();
  if (wanted > room && held_from_.load() < wanted - room) {
    // A release between the two looks either is seen by the second, or sees the flag.
    starved_.store(true);
    wanted = std::min(wanted - room, held_from_.load()) + room;
  }
  if (wanted > oldest() + layout_.slot_count) {
    trailer_.oldest.store(wanted - layout_.slot_count, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  return wanted;
}

bool FrameLog::WakeAt(uint64_t wanted) {
  for (uint64_t least = wake_at_.load(); wanted < least;) {
    if (wake_at_.compare_exchange_weak(least, wanted)) break;
  }
  return end() < wanted;
}

}  // namespace rdmad

#include "dataplane/frame_log.h"

#include <algorithm>
#include <bit>

namespace rdmad {

// With an entry for every slot, a descriptor is overwritten only after its frame has been retired.
FrameLog::FrameLog(Mapping slots, uint32_t slot_count)
    : slots_(std::move(slots)), entries_(std::bit_ceil(slot_count)), mask_(entries_.size() - 1) {}

uint64_t FrameLog::CountUnread() {
  const std::lock_guard lock(readers_mutex_);
  const uint64_t retired = oldest();
  ForgetSeenBefore(retired);
  return retired - seen_and_retired_;
}

void FrameLog::MarkSeen(uint64_t begin, uint64_t end) {
  auto run = seen_.upper_bound(begin);
  if (run != seen_.begin() && std::prev(run)->second >= begin) --run;
  for (; run != seen_.end() && run->first <= end; run = seen_.erase(run)) {
    begin = std::min(begin, run->first);
    end = std::max(end, run->second);
  }
  seen_[begin] = end;
  ForgetSeenBefore(oldest());
}

void FrameLog::ForgetSeenBefore(uint64_t sequence) {
  while (!seen_.empty() && seen_.begin()->first < sequence) {
    const auto [begin, end] = *seen_.begin();
    seen_.erase(seen_.begin());
    seen_and_retired_ += std::min(end, sequence) - begin;
    if (end > sequence) seen_[sequence] = end;
  }
}

}  // namespace rdmad

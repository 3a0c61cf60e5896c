#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "dataplane/framing/frame_log.h"

namespace rdmad {

// Which slot stands at each place of the ring. A slot must change places if its datagram is
// dropped, or if its image is, or was begun out of turn. For one thread.
class SlotOrder {
 public:
  // As the frames that are in the log have it.
  explicit SlotOrder(FrameLog& log) : slot_at_(log.layout().slot_count) {
    std::iota(slot_at_.begin(), slot_at_.end(), 0);
    place_of_ = slot_at_;
    for (uint64_t sequence = log.oldest(); sequence < log.end(); ++sequence) {
      Move(log.entry(sequence).offset / log.layout().stride(), sequence % slot_at_.size());
    }
  }

  uint32_t SlotAt(uint32_t place) const { return slot_at_[place]; }

  // Swaps it with the slot that is there.
  void Move(uint32_t slot, uint32_t place) {
    const uint32_t other = slot_at_[place];
    std::swap(slot_at_[place], slot_at_[place_of_[slot]]);
    std::swap(place_of_[slot], place_of_[other]);
  }

 private:
  std::vector<uint32_t> slot_at_;
  std::vector<uint32_t> place_of_;
};

}  // namespace rdmad

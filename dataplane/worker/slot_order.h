#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace rdmad {

// Which slot stands at each place of the ring. A datagram that is dropped has used up a receive
// without becoming a frame, so its slot must change places. For one thread.
class SlotOrder {
 public:
  explicit SlotOrder(uint32_t count) : slot_at_(count) {
    std::iota(slot_at_.begin(), slot_at_.end(), 0);
    place_of_ = slot_at_;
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

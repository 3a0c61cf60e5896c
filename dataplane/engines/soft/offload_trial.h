#pragma once

#include <cstdint>
#include <optional>

namespace rdmad::soft {

// Finds out whether packets that were offloaded reach one peer. A device on the way may lose whole
// runs, or give their packets other IP IDs than their ICRCs were made for, and the sender is told
// neither. Until it knows, it follows one such packet at a time, by its number.
class OffloadTrial {
 public:
  bool has_failed() const { return score_ <= kFailingScore; }

  void Follow(uint64_t packet) {
    if (!followed_ && score_ < kPassingScore) followed_ = packet;
  }

  // All before `end` have arrived.
  void NoteArrival(uint64_t end) {
    if (!followed_ || end <= *followed_) return;
    ++score_;
    Forget();
  }

  // The packet just before the one followed may be the first of its run.
  void NoteLoss(uint64_t first_lost) {
    if (followed_ && first_lost + 1 >= *followed_) --score_;
    Forget();
  }

  // The packet goes again for a reason that says nothing of the way.
  void Forget() { followed_.reset(); }

 private:
  // Ordinary loss of 1% fails one trial in some thousands.
  static constexpr int kPassingScore = 4;
  static constexpr int kFailingScore = -2;

  std::optional<uint64_t> followed_;
  int score_ = 0;
};

}  // namespace rdmad::soft

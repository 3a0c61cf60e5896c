#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "base/counter.h"
#include "dataplane/endpoint_stats.h"

namespace rdmad {

// Follows a counter that a sender puts in its frames. A step of less than half the modulus is one
// forward, and any other is one back. For one thread, but for counts().
class GapCounter {
 public:
  struct Step {
    // The values that it has skipped, less those that were excused.
    uint64_t untold = 0;
    bool is_restart = false;
  };

  explicit GapCounter(uint64_t modulus) : modulus_(modulus) {}

  Step Note(uint64_t value) {
    if (value != expected_) [[unlikely]] {
      return NoteSurprise(value);
    }
    expected_ = After(value);
    behind_.reset();
    excused_ = 0;
    return {};
  }
  // So many frames since the last are known to be lost, and have been told of.
  void Excuse(uint64_t frames) { excused_ += frames; }
  // Whether the next value would show a gap of so many.
  bool CanShow(uint64_t frames) const {
    return (expected_ || before_break_) && frames < modulus_ / 2;
  }
  // The connection has ended. The same sender may go on where it was, or start again.
  void Break() {
    if (expected_) before_break_ = std::exchange(expected_, std::nullopt);
    behind_.reset();
  }
  // The same, after this last `value` in an earlier process.
  void Recall(uint64_t value) { before_break_ = After(value % modulus_); }
  // The next value may be any.
  void Forget() { expected_ = behind_ = before_break_ = std::nullopt; }

  GapStats counts() const { return {gaps_.value(), missing_.value(), backward_steps_.value()}; }

 private:
  uint64_t After(uint64_t value) const { return value + 1 == modulus_ ? 0 : value + 1; }
  // How many values `value` skips after `expected`, or nothing if it lies behind.
  std::optional<uint64_t> Lead(std::optional<uint64_t> expected, uint64_t value) const;
  Step NoteSurprise(uint64_t value);

  const uint64_t modulus_;
  std::optional<uint64_t> expected_;
  // After a step back, what follows from there. Only later values tell a fresh start from
  // stragglers.
  std::optional<uint64_t> behind_;
  std::optional<uint64_t> before_break_;
  uint64_t excused_ = 0;
  Counter gaps_;
  Counter missing_;
  Counter backward_steps_;
};

}  // namespace rdmad

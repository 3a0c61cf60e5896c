// When a link tries again, and when it stops trying.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/random/random.h"
#include "base/clock.h"

namespace rdmad {

// Pauses that double up to a cap. Each is cut by up to half at random, so that links that broke
// together, and two that dial each other, do not go on in step.
class BackOff {
 public:
  static constexpr std::chrono::microseconds kFirst = std::chrono::milliseconds(20);
  static constexpr std::chrono::microseconds kLongest = std::chrono::seconds(1);

  std::chrono::microseconds Next() {
    const int64_t whole = std::exchange(next_, std::min(2 * next_, kLongest)).count();
    return std::chrono::microseconds(absl::Uniform(absl::BitGen(), whole / 2, whole));
  }

 private:
  std::chrono::microseconds next_ = kFirst;
};

// One bad message should not take a link down for good, and a run of them should not go on for
// ever.
class FaultCount {
 public:
  static constexpr int kMost = 3;
  static constexpr std::chrono::minutes kForgottenAfter{1};

  // Counts one more.
  bool AreTooManyWith(Clock::time_point now) {
    if (now - std::exchange(last_, now) > kForgottenAfter) count_ = 0;
    return ++count_ >= kMost;
  }

 private:
  int count_ = 0;
  Clock::time_point last_;
};

}  // namespace rdmad

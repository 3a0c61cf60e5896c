#pragma once

#include <sched.h>

#include "base/clock.h"

namespace rdmad {

// Lets a reader on the worker's core run while the worker spins. On a core of its own a yield
// returns at once. A busy neighbour, though, keeps the core for its whole time slice, whereas a
// worker that goes to sleep gets it back when it is woken; so after meeting one, it leaves off for
// a while.
class IdleYield {
 public:
  void Offer(Clock::time_point now) {
    if (now < paused_until_) return;
    sched_yield();
    const Clock::duration away = Clock::now() - now;
    if (away > kTooLong) paused_until_ = now + kPause;
    if (away < kNobodyRan) paused_until_ = now + kShortPause;
  }

 private:
  // Even a yield that returns at once delays the next frame.
  static constexpr std::chrono::microseconds kNobodyRan{3};
  static constexpr std::chrono::microseconds kShortPause{25};
  static constexpr std::chrono::milliseconds kTooLong{2};
  static constexpr std::chrono::milliseconds kPause{50};

  Clock::time_point paused_until_;
};

}  // namespace rdmad

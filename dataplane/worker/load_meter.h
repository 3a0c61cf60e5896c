#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/clock.h"

namespace rdmad {

// How long one thread has been busy, for any other to read. It costs that thread nothing while it
// stays busy or idle.
class LoadMeter {
 public:
  void BeginWork(Clock::time_point now) { Store(Ticks(now) - (state_ >> 1), true); }
  void EndWork(Clock::time_point now) { Store(Ticks(now) - (state_ >> 1), false); }

  // It never falls.
  Clock::duration Total(Clock::time_point now) const {
    const int64_t state = state_;
    const int64_t total = (state & 1) != 0 ? Ticks(now) - (state >> 1) : state >> 1;
    // The work may have ended just before `now`.
    int64_t told = told_;
    while (told < total && !told_.compare_exchange_weak(told, total)) {
    }
    return Clock::duration(std::max(told, total));
  }

 private:
  static int64_t Ticks(Clock::time_point time) { return time.time_since_epoch().count(); }
  void Store(int64_t ticks, bool busy) {
    state_.store(ticks << 1 | int64_t{busy}, std::memory_order_relaxed);
  }

  // The low bit says whether it is busy. The rest is the total, or while it is busy the time from
  // which the total would have run without a pause.
  std::atomic<int64_t> state_ = 0;
  mutable std::atomic<int64_t> told_ = 0;
};

}  // namespace rdmad

#pragma once

#include <pthread.h>

#include <utility>

#include "base/clock.h"

namespace rdmad {

// Returns an errno value. 0 stands for the ordinary scheduling.
inline int SetPriority(pthread_t thread, int priority) {
  const sched_param parameters{.sched_priority = priority};
  return pthread_setschedparam(thread, priority > 0 ? SCHED_FIFO : SCHED_OTHER, &parameters);
}

// Keeps a real-time thread from starving the others on its core: once it has been awake for three
// quarters of a period, it is an ordinary one for the rest of that. For that thread alone.
class PriorityBudget {
 public:
  explicit PriorityBudget(int priority) : priority_(priority) {}

  // After each turn.
  void NoteWork() {
    const Clock::time_point now = Clock::now();
    used_ += now - std::exchange(since_, now);
    if (now >= period_end_) {
      period_end_ = now + kPeriod;
      used_ = {};
    }
    SetSpent(used_ >= kPeriod * 3 / 4);
  }
  void NoteWoken() { since_ = Clock::now(); }
  // It must not sleep past this, or it would be woken without its priority.
  Clock::time_point wake_by() const { return is_spent_ ? period_end_ : Clock::time_point::max(); }

 private:
  static constexpr std::chrono::microseconds kPeriod{10'000};

  void SetSpent(bool is_spent) {
    if (std::exchange(is_spent_, is_spent) != is_spent) {
      SetPriority(pthread_self(), is_spent ? 0 : priority_);
    }
  }

  const int priority_;
  Clock::time_point since_ = Clock::now();
  Clock::time_point period_end_;
  Clock::duration used_{};
  bool is_spent_ = false;
};

}  // namespace rdmad

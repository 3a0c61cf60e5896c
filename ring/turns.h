#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <mutex>

namespace rdmad::ring {

// Turns a member's release by sequence number into one by count. Thread-safe.
class Turns {
 public:
  void Note(uint64_t first, uint64_t end) {
    const std::lock_guard lock(mutex_);
    held_.push_back({first, end});
  }

  // How many frames it has got up to the one before `sequence`, or 0 if it does not hold that.
  uint64_t ReleaseBefore(uint64_t sequence) {
    const std::lock_guard lock(mutex_);
    const auto last = std::ranges::find_if(
        held_, [&](const Run& run) { return run.first < sequence && sequence <= run.end; });
    if (last == held_.end()) return 0;
    for (auto run = held_.begin(); run != last; ++run) released_ += run->end - run->first;
    released_ += sequence - last->first;
    last->first = sequence;
    held_.erase(held_.begin(), last->first == last->end ? last + 1 : last);
    return released_;
  }

 private:
  struct Run {
    uint64_t first = 0;
    uint64_t end = 0;
  };

  std::mutex mutex_;
  std::deque<Run> held_;
  uint64_t released_ = 0;
};

}  // namespace rdmad::ring

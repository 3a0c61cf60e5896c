#pragma once

#include <algorithm>
#include <chrono>

namespace rdmad::ring {

// Decides how long frames may wait to share a batch. A frame after a pause never does.
class Gathering {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Gathering(std::chrono::nanoseconds longest) : longest_(longest) {}

  bool is_on() const { return longest_.count() > 0; }
  Time until() const { return until_; }
  // If batches fill quickly, a wait that is much longer than the last means that the flow has
  // ended.
  void NoteBatch(Time now) {
    until_ = now + std::min<Time::duration>(longest_, 2 * (now - last_batch_));
    last_batch_ = now;
  }

 private:
  std::chrono::nanoseconds longest_;
  Time last_batch_;
  Time until_;
};

// Decides whether to poll before sleeping. That is of no use if frames are far apart, and does harm
// if the writer needs the same core, so it is tried ever more rarely while it fails.
class Polling {
 public:
  static constexpr std::chrono::microseconds kLongest{30};

  bool IsWorthIt() { return skips_left_ == 0 || --skips_left_ == 0; }
  void Note(bool has_paid) {
    skips_left_ = skips_ = has_paid ? 0 : std::min(2 * skips_ + 1, kMostSkips);
  }

 private:
  static constexpr unsigned kMostSkips = 127;

  unsigned skips_ = 0;
  unsigned skips_left_ = 0;
};

// Decides how many frames a member takes at a time: about what it gets through in 10 ms.
class LeaseSize {
 public:
  // When it wants more.
  size_t Next() {
    if (taken_ == 0) return size_;
    const Clock::duration spent = Clock::now() - taken_at_;
    // What even the quickest lease has cost, like the way to another host, is no reason to shrink.
    overhead_ = std::min(overhead_, spent);
    const Clock::duration allowed = kAim + overhead_;
    size_ = spent <= allowed ? std::max(size_, 2 * taken_)
                             : std::max<size_t>(taken_ * allowed / spent, 1);
    taken_ = 0;
    return size_;
  }

  void Note(size_t taken) {
    taken_ = taken;
    taken_at_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kAim{10};

  size_t size_ = 1;
  size_t taken_ = 0;
  Clock::time_point taken_at_;
  Clock::duration overhead_ = 10 * kAim;
};

}  // namespace rdmad::ring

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

}  // namespace rdmad::ring

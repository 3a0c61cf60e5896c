#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

namespace rdmad::cli {

// How long a command waits for input before it looks whether it should stop.
inline constexpr std::chrono::milliseconds kReadTimeout{100};

// While this lives, the first SIGHUP, SIGINT or SIGTERM calls `on_signal`, on a thread of its own,
// instead of ending the process. That lets a command clean up and report; an alarm ends it if that
// hangs.
class Interrupt {
 public:
  explicit Interrupt(std::function<void()> on_signal);
  ~Interrupt();

  bool happened() const { return happened_; }

 private:
  std::atomic<bool> happened_ = false;
  std::thread thread_;
};

}  // namespace rdmad::cli

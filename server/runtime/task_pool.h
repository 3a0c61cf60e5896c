#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace rdmad {

// Threads for work that may block, which gRPC's own must not do. Thread-safe. The destructor
// finishes what is queued, and drops what is not yet due.
class TaskPool {
 public:
  TaskPool(const char* thread_name, size_t thread_count);
  ~TaskPool();

  void Post(std::function<void()> task);
  void PostAt(Clock::time_point due, std::function<void()> task);

 private:
  TaskPool() = default;
  void Loop();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::multimap<Clock::time_point, std::function<void()>> later_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rdmad

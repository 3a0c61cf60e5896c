#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/status/statusor.h"

namespace rdmad::recording {

// Brings what has been written onto the disk twice a second, on a thread of its own.
class Syncer {
 public:
  struct Job {
    // A job takes the place of the last one, if that has the same file and has not begun.
    const void* file = nullptr;
    // The frames below this are durable once it is done.
    uint64_t end_sequence = 0;
    std::function<absl::Status()> sync;
    bool is_urgent = false;
  };

  static absl::StatusOr<std::unique_ptr<Syncer>> Start();
  Syncer(const Syncer&) = delete;
  // Does the jobs that are left.
  ~Syncer();

  void Add(Job job);
  // For all of them.
  absl::Status Wait();
  // A failure lasts, since the kernel may have dropped what it could not write.
  absl::Status status();
  uint64_t durable_sequence();

 private:
  Syncer() = default;
  void Loop();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool is_busy_ = false;
  bool is_stopping_ = false;
  absl::Status status_;
  uint64_t durable_sequence_ = 0;
  std::thread thread_;
};

}  // namespace rdmad::recording

#include "recording/syncer.h"

#include <algorithm>

#include "base/clock.h"
#include "base/thread.h"

namespace rdmad::recording {
namespace {

constexpr std::chrono::milliseconds kSyncInterval{500};
// Each keeps its files open.
constexpr size_t kMostJobs = 32;

}  // namespace

absl::StatusOr<std::unique_ptr<Syncer>> Syncer::Start() {
  std::unique_ptr<Syncer> syncer(new Syncer());
  RDMAD_ASSIGN_OR_RETURN(syncer->thread_, StartThread([self = syncer.get()] { self->Loop(); }));
  return syncer;
}

Syncer::~Syncer() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Syncer::Add(Job job) {
  std::unique_lock lock(mutex_);
  const bool replaces = !jobs_.empty() && jobs_.back().file == job.file;
  if (replaces) jobs_.pop_back();
  changed_.wait(lock, [&] { return jobs_.size() < kMostJobs; });
  if (!replaces || job.is_urgent) changed_.notify_all();
  jobs_.push_back(std::move(job));
}

absl::Status Syncer::Wait() {
  std::unique_lock lock(mutex_);
  if (!jobs_.empty()) jobs_.back().is_urgent = true;
  changed_.notify_all();
  changed_.wait(lock, [&] { return jobs_.empty() && !is_busy_; });
  return status_;
}

absl::Status Syncer::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

uint64_t Syncer::durable_sequence() {
  const std::lock_guard lock(mutex_);
  return durable_sequence_;
}

void Syncer::Loop() {
  std::unique_lock lock(mutex_);
  for (Clock::time_point due = Clock::now() + kSyncInterval;;) {
    changed_.wait(lock, [&] { return !jobs_.empty() || is_stopping_; });
    if (jobs_.empty()) return;
    changed_.wait_until(
        lock, due, [&] { return is_stopping_ || jobs_.size() > 1 || jobs_.front().is_urgent; });
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    is_busy_ = true;
    due = Clock::now() + kSyncInterval;
    lock.unlock();
    const absl::Status synced = std::exchange(job.sync, nullptr)();
    lock.lock();
    is_busy_ = false;
    status_.Update(synced);
    if (status_.ok()) durable_sequence_ = std::max(durable_sequence_, job.end_sequence);
    changed_.notify_all();
  }
}

}  // namespace rdmad::recording

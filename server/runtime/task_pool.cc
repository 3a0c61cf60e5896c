#include "server/runtime/task_pool.h"

#include <pthread.h>

namespace rdmad {

// Delegating makes the destructor run, and join the others, if a thread cannot be started.
TaskPool::TaskPool(const char* thread_name, size_t thread_count) : TaskPool() {
  while (threads_.size() < thread_count) {
    pthread_setname_np(threads_.emplace_back([this] { Loop(); }).native_handle(), thread_name);
  }
}

TaskPool::~TaskPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void TaskPool::Post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

void TaskPool::PostAt(Clock::time_point due, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  // All, since the one that is woken may be busy by the time that the next is due.
  const auto added = later_.emplace(due, std::move(task));
  if (added == later_.begin()) changed_.notify_all();
}

void TaskPool::Loop() {
  while (true) {
    std::unique_lock lock(mutex_);
    while (tasks_.empty()) {
      if (stopping_) return;
      if (later_.empty()) {
        changed_.wait(lock);
      } else if (const Clock::time_point due = later_.begin()->first; due > Clock::now()) {
        changed_.wait_until(lock, due);
      } else {
        tasks_.push_back(std::move(later_.extract(later_.begin()).mapped()));
      }
    }
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace rdmad

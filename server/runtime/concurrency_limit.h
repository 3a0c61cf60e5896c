#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "server/runtime/task_pool.h"

namespace rdmad {

// Lets a group of tasks have only so many threads of a pool at a time. Thread-safe.
class ConcurrencyLimit {
 public:
  explicit ConcurrencyLimit(size_t width) : state_(std::make_shared<State>()) {
    state_->free = width;
  }

  void Post(TaskPool& pool, std::function<void()> task) {
    const std::lock_guard lock(state_->mutex);
    state_->waiting.push_back(std::move(task));
    Admit(pool, state_);
  }

 private:
  struct State {
    std::mutex mutex;
    size_t free = 0;
    std::deque<std::function<void()>> waiting;
  };

  // Needs the mutex.
  static void Admit(TaskPool& pool, const std::shared_ptr<State>& state) {
    if (state->free == 0 || state->waiting.empty()) return;
    --state->free;
    pool.Post([&pool, state, task = std::move(state->waiting.front())] {
      task();
      const std::lock_guard lock(state->mutex);
      ++state->free;
      Admit(pool, state);
    });
    state->waiting.pop_front();
  }

  const std::shared_ptr<State> state_;
};

}  // namespace rdmad

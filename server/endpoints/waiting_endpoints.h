#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "rdmad/v1/endpoint.pb.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

// Endpoints that the host cannot have yet, like one whose address is late. Each is tried again once
// a second. Thread-safe.
class WaitingEndpoints {
 public:
  using Step = std::function<absl::Status()>;
  // Gets each change to one of them.
  using OnChange = std::function<void(const v1::Endpoint&)>;

  explicit WaitingEndpoints(OnChange on_change) : on_change_(std::move(on_change)) {}

  // The endpoint waits until its steps have succeeded, in the order in which they were added. One
  // that an earlier daemon has left has the `id` of its files.
  void Add(const std::string& name, const absl::Status& why, Step step, uint64_t id = 0);
  // Returns it as it was last, if it was waiting.
  std::optional<v1::Endpoint> Remove(const std::string& name);
  // It waits no longer, since it has been made. Its steps still run.
  void NoteMade(const std::string& name);

  // These two never wait for a step.
  std::optional<v1::Endpoint> Find(const std::string& name) const;
  std::vector<v1::Endpoint> List() const;

  // No step runs while this is held.
  std::unique_lock<std::recursive_mutex> Pause() { return std::unique_lock(steps_mutex_); }
  // For good.
  void Stop();

 private:
  void Schedule(TaskPool& pool);
  void MakeRound();
  void Show(const std::string& name, const absl::Status& why);

  const OnChange on_change_;
  mutable std::mutex shown_mutex_;
  std::map<std::string, v1::Endpoint> shown_;
  std::recursive_mutex steps_mutex_;
  std::map<std::string, std::deque<Step>> steps_;
  // Made when the first one waits.
  std::unique_ptr<TaskPool> pool_;
};

}  // namespace rdmad

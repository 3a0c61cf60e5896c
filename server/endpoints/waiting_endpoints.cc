#include "server/endpoints/waiting_endpoints.h"
#include <spdlog/spdlog.h>

namespace rdmad {

void WaitingEndpoints::Add(const std::string& name, const absl::Status& why, Step step,
                           uint64_t id) {
  const auto pause = Pause();
  if (pool_ == nullptr) Schedule(*(pool_ = std::make_unique<TaskPool>("rdmad-waiting", 1)));
  if (!Find(name)) steps_.erase(name);
  steps_[name].push_back(std::move(step));
  if (steps_[name].size() > 1) return;
  {
    const std::lock_guard lock(shown_mutex_);
    shown_[name].set_name(name);
    shown_[name].set_id(id);
  }
  Show(name, why);
}

std::optional<v1::Endpoint> WaitingEndpoints::Remove(const std::string& name) {
  const auto pause = Pause();
  steps_.erase(name);
  const std::lock_guard lock(shown_mutex_);
  auto last = shown_.extract(name);
  if (!last) return std::nullopt;
  last.mapped().set_state(v1::Endpoint::DELETED);
  on_change_(last.mapped());
  return last.mapped();
}

void WaitingEndpoints::NoteMade(const std::string& name) {
  const std::lock_guard lock(shown_mutex_);
  shown_.erase(name);
}

std::optional<v1::Endpoint> WaitingEndpoints::Find(const std::string& name) const {
  const std::lock_guard lock(shown_mutex_);
  const auto found = shown_.find(name);
  return found != shown_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<v1::Endpoint> WaitingEndpoints::List() const {
  const std::lock_guard lock(shown_mutex_);
  std::vector<v1::Endpoint> all;
  all.reserve(shown_.size());
  for (const auto& [name, endpoint] : shown_) all.push_back(endpoint);
  return all;
}

void WaitingEndpoints::Stop() {
  auto pause = Pause();
  steps_.clear();
  const std::unique_ptr<TaskPool> pool = std::move(pool_);
  pause.unlock();
}

void WaitingEndpoints::Schedule(TaskPool& pool) {
  pool.PostAt(Clock::now() + std::chrono::seconds(1), [this, &pool] {
    MakeRound();
    Schedule(pool);
  });
}

void WaitingEndpoints::MakeRound() {
  // One at a time, so that a reload or a stop waits for no more than that.
  for (std::string name;;) {
    const auto pause = Pause();
    const auto next = steps_.upper_bound(name);
    if (next == steps_.end()) return;
    name = next->first;
    std::deque<Step>& steps = next->second;
    absl::Status done;
    while (!steps.empty() && (done = steps.front()()).ok()) steps.pop_front();
    if (done.ok()) NoteMade(name);
    if (Find(name)) {
      Show(name, done);
    } else {
      if (!done.ok()) spdlog::warn("{}: {}", name, std::string(done.message()));
      steps_.erase(next);
    }
  }
}

void WaitingEndpoints::Show(const std::string& name, const absl::Status& why) {
  const std::lock_guard lock(shown_mutex_);
  const auto shown = shown_.find(name);
  if (shown == shown_.end() || shown->second.error() == why.message()) return;
  shown->second.set_state(v1::Endpoint::WAITING);
  shown->second.set_error(std::string(why.message()));
  on_change_(shown->second);
}

}  // namespace rdmad

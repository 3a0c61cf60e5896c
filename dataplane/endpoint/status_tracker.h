#pragma once

#include <functional>
#include <mutex>

#include "dataplane/endpoint_status.h"

namespace rdmad {

// The time in nanoseconds, so that no later process repeats it either.
Generation NextGeneration();

// An endpoint's status, and the one who is told of its changes. Thread-safe. Its lock is held
// briefly, and the worker takes it only on a failure, or if a callback sends.
class StatusTracker {
 public:
  using OnChange = std::function<void(const EndpointStatus&)>;

  EndpointStatus status() const;
  // Returns what `look` does, during which nothing changes.
  template <typename Look>
  auto Inspect(Look look) const {
    const std::lock_guard lock(mutex_);
    return look(status_);
  }

  // Reports the status as it is, and from then on each change.
  void ReportTo(OnChange on_change);
  void Change(const std::function<void(EndpointStatus&)>& edit);
  // Unless the endpoint has failed meanwhile.
  void Advance(EndpointState state);
  // Enters RESET in a new generation, after `edit`, as one change.
  void BeginGeneration(uint64_t first_sequence,
                       const std::function<void(EndpointStatus&)>& edit = nullptr);

  // Enters ERROR, and returns the endpoint's error: the first, but a cause replaces a symptom.
  absl::Status RecordFailure(absl::Status error, bool is_cause);
  // For an error that makes any earlier one moot.
  void ReplaceFailure(const absl::Status& error);

 private:
  mutable std::mutex mutex_;
  EndpointStatus status_;
  bool error_is_cause_ = false;
  OnChange on_change_;
};

}  // namespace rdmad

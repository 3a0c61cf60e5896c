#include "dataplane/endpoint/status_tracker.h"

#include <algorithm>
#include <atomic>

#include "absl/random/random.h"
#include "base/clock.h"

namespace rdmad {

Generation NextGeneration() {
  static std::atomic<Generation> last = 0;
  const Generation now = UnixNanos();
  Generation seen = last;
  while (!last.compare_exchange_weak(seen, std::max(seen + 1, now))) {
  }
  return std::max(seen + 1, now);
}

EndpointStatus StatusTracker::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

void StatusTracker::ReportTo(OnChange on_change) {
  Change([&](EndpointStatus&) { on_change_ = std::move(on_change); });
}

void StatusTracker::Change(const std::function<void(EndpointStatus&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(status_);
  if (on_change_) on_change_(status_);
}

void StatusTracker::Advance(EndpointState state) {
  Change([state](EndpointStatus& status) {
    if (status.error.ok()) status.state = state;
  });
}

void StatusTracker::BeginGeneration(uint64_t first_sequence,
                                    const std::function<void(EndpointStatus&)>& edit) {
  Change([&](EndpointStatus& status) {
    if (edit) edit(status);
    status.state = EndpointState::kReset;
    status.generation = NextGeneration();
    status.reset_time_ns = UnixNanos();
    status.first_sequence = first_sequence;
    // Random, so that packets of an earlier connection fall outside the new one's sequence.
    status.local.psn =
        status.config.first_psn.value_or(Psn::Truncate(absl::Uniform<uint32_t>(absl::BitGen())));
    status.remote.reset();
    status.path_mtu_bytes = 0;
    status.error = absl::OkStatus();
    error_is_cause_ = false;
  });
}

absl::Status StatusTracker::RecordFailure(absl::Status error, bool is_cause) {
  const std::lock_guard lock(mutex_);
  // A flush can overtake the event that explains it, so a cause replaces a mere symptom.
  if (status_.error.ok() || (is_cause && !error_is_cause_)) {
    status_.state = EndpointState::kError;
    status_.error = std::move(error);
    error_is_cause_ = is_cause;
    if (on_change_) on_change_(status_);
  }
  return status_.error;
}

void StatusTracker::ReplaceFailure(const absl::Status& error) {
  Change([&](EndpointStatus& status) {
    status.state = EndpointState::kError;
    status.error = error;
    error_is_cause_ = true;
  });
}

}  // namespace rdmad

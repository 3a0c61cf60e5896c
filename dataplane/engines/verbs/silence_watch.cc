#include "dataplane/engines/verbs/silence_watch.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "dataplane/engines/timer_codes.h"

namespace rdmad::verbs {
namespace {

// rxe sends no further than this ahead of what is acknowledged.
constexpr int32_t kMostUnacknowledged = 129;

}  // namespace

std::optional<RetryCounters> RetryCounters::Read(const ibv_device& device, uint8_t port_number) {
  const std::string folder =
      absl::StrCat(device.ibdev_path, "/ports/", port_number, "/hw_counters/");
  RetryCounters counters;
  if (std::ifstream(folder + "rcvd_rnr_err") >> counters.rnr_naks &&
      std::ifstream(folder + "completer_retry_err") >> counters.retries) {
    return counters;
  }
  return std::nullopt;
}

SilenceWatch::SilenceWatch(const RetryPolicy& policy)
    : tries_(policy.retry_count + 1),
      // A peer that is not ready may ask for a wait that is longer than all the tries.
      periods_allowed_(std::max<std::chrono::nanoseconds>(
                           tries_ * AckTimeout(policy.ack_timeout_code), kLongestRnrTimer) /
                       kPeriod) {}

bool SilenceWatch::IsSilent(const Sample& now) {
  if (!since_ || now.completions != since_->completions ||
      now.port.rnr_naks != since_->port.rnr_naks ||
      std::abs(Distance(since_->next_psn, now.next_psn)) > kMostUnacknowledged) {
    since_ = now;
    periods_ = 0;
    return false;
  }
  return ++periods_ > periods_allowed_ && now.port.retries - since_->port.retries >= tries_;
}

}  // namespace rdmad::verbs

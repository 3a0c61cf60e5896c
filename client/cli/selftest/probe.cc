#include "client/cli/selftest/probe.h"

#include <future>

#include "base/status.h"
#include "base/text.h"

namespace rdmad::cli {
namespace {

constexpr std::chrono::seconds kProbePatience{5};

}  // namespace

absl::StatusOr<std::unique_ptr<Probe>> Probe::Create(const EndpointConfig& config) {
  auto probe = std::make_unique<Probe>();
  const auto keep = [self = probe.get()](uint64_t, const Frame& frame,
                                         std::span<const std::byte> payload) {
    if (self->keeps_frames_) self->Keep(frame, payload);
  };
  RDMAD_ASSIGN_OR_RETURN(probe->dataplane_, Dataplane::Start({}));
  RDMAD_ASSIGN_OR_RETURN(probe->endpoint_,
                         probe->dataplane_->CreateEndpoint(config, {.frames = {keep}}));
  return probe;
}

void Probe::Keep(const Frame& frame, std::span<const std::byte> payload) {
  const std::lock_guard lock(mutex_);
  arrivals_.push_back({frame, {payload.begin(), payload.end()}});
  arrived_.notify_one();
}

absl::Status Probe::Send(std::span<const Message> messages) {
  const auto done = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = done->get_future();
  RDMAD_RETURN_IF_ERROR(endpoint_->Send(
      messages, [done](const SendOutcome& ended) { done->set_value(ended.status); }));
  if (outcome.wait_for(kProbePatience) == std::future_status::timeout) {
    endpoint_
        ->Fail(absl::DeadlineExceededError("no completion in " + FormatDuration(kProbePatience)))
        .IgnoreError();
  }
  return outcome.get();
}

absl::StatusOr<Probe::Arrival> Probe::Receive() {
  std::unique_lock lock(mutex_);
  if (!arrived_.wait_for(lock, kProbePatience, [this] { return !arrivals_.empty(); })) {
    lock.unlock();
    RDMAD_RETURN_IF_ERROR(endpoint_->status().error);
    return absl::DeadlineExceededError("nothing arrived in " + FormatDuration(kProbePatience));
  }
  Arrival arrival = std::move(arrivals_.front());
  arrivals_.pop_front();
  return arrival;
}

}  // namespace rdmad::cli

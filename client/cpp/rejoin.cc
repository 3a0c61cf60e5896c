#include "client/cpp/rejoin.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cpp/batch_source.h"
#include "rpc/channel.h"

namespace rdmad {
namespace {

constexpr std::chrono::seconds kGrace{1};

// A daemon that is stopping cancels the calls that it has not begun, or cannot finish.
bool IsAway(const absl::Status& end) { return absl::IsUnavailable(end) || absl::IsCancelled(end); }

}  // namespace

void SetResume(uint64_t endpoint_id, const ring::ResumePoint& point,
               v1::SubscribeRequest& request) {
  v1::SubscribeRequest::Resume& resume = *request.mutable_resume();
  resume.set_endpoint_id(endpoint_id);
  resume.set_release_before(point.released_before);
  resume.set_next_sequence(point.progress.next_sequence);
  resume.set_told_time_ns(point.progress.told_time_ns);
  resume.set_told_lost_count(point.progress.told_lost_count);
}

Rejoiner::Rejoiner(SubscribeCall::Opener open, v1::SubscribeRequest request,
                   const v1::Attachment& attachment, std::chrono::nanoseconds patience)
    : open_(std::move(open)),
      request_(std::move(request)),
      endpoint_id_(attachment.endpoint_id()),
      patience_(attachment.is_kept()
                    ? std::min<std::chrono::nanoseconds>(patience, std::chrono::years(100))
                    : std::chrono::nanoseconds()) {
  request_.clear_generation();
}

bool Rejoiner::Begin(const absl::Status& end) {
  // A host that has gone silent is no restart, and must be told of without more delay.
  if (!is_on() || !IsAway(end) || IsSilence(end)) return false;
  tried_at_ = Clock::now();
  give_up_at_ = tried_at_ + patience_;
  has_had_grace_ = false;
  last_failure_ = end;
  return true;
}

absl::StatusOr<std::optional<Rejoiner::Joined>> Rejoiner::Try(const ring::ResumePoint& point,
                                                              std::chrono::nanoseconds timeout) {
  const Clock::time_point until = Clock::now() + timeout;
  // A program that was busy meanwhile has not looked whether the daemon is back.
  if (Clock::now() >= give_up_at_ && Clock::now() > tried_at_ + kGrace &&
      !std::exchange(has_had_grace_, true)) {
    give_up_at_ = Clock::now() + kGrace;
  }
  const absl::Cleanup note = [this] { tried_at_ = Clock::now(); };
  if (Clock::now() >= give_up_at_) {
    call_.reset();
    return absl::UnavailableError(absl::StrFormat(
        "rdmad has not come back within %s: %s; its next start has this reader's frames",
        FormatDuration(patience_), last_failure_.message()));
  }
  if (call_ == nullptr) {
    std::this_thread::sleep_until(std::min(try_at_, until));
    if (Clock::now() < try_at_) return std::nullopt;
    SetResume(endpoint_id_, point, request_);
    call_ = open_(request_);
  }
  absl::StatusOr<std::optional<Joined>> joined = Answer(until - Clock::now());
  if (joined.ok()) return joined;
  call_.reset();
  if (!IsAway(joined.status())) {
    return WithContext("rdmad was restarted, and this reader cannot go on", joined.status());
  }
  last_failure_ = joined.status();
  try_at_ = Clock::now() + kPause;
  return std::nullopt;
}

absl::StatusOr<std::optional<Rejoiner::Joined>> Rejoiner::Answer(std::chrono::nanoseconds timeout) {
  RDMAD_ASSIGN_OR_RETURN(const auto first,
                         call_->Read(SubscribeCall::Deadline::clock::now() + timeout));
  if (!first) return std::nullopt;
  if (first->attachment().endpoint_id() != endpoint_id_) {
    return absl::FailedPreconditionError("the endpoint has been created again");
  }
  if (!request_.ring()) return Joined{std::move(call_)};
  auto ring = OpenRing(first->attachment());
  // That daemon may have gone too.
  if (!ring.ok()) return absl::UnavailableError(ring.status().message());
  return Joined{std::move(call_), *std::move(ring)};
}

}  // namespace rdmad

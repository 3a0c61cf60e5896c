#pragma once

#include <optional>

#include "base/clock.h"
#include "client/cpp/subscribe_call.h"
#include "ring/attachment.h"
#include "ring/succession.h"

namespace rdmad {

inline constexpr std::chrono::seconds kDefaultRestartTimeout{60};

void SetResume(uint64_t endpoint_id, const ring::ResumePoint& point, v1::SubscribeRequest& request);

// Attaches a named reader again once its daemon is back. For one thread.
class Rejoiner {
 public:
  static constexpr std::chrono::milliseconds kPause{50};

  struct Joined {
    std::unique_ptr<SubscribeCall> call;
    // Set if the request asks for it.
    std::unique_ptr<ring::Attachment> ring;
  };

  // `request` has brought `attachment`.
  Rejoiner(SubscribeCall::Opener open, v1::SubscribeRequest request,
           const v1::Attachment& attachment, std::chrono::nanoseconds patience);

  bool is_on() const { return patience_.count() > 0; }
  bool is_member() const { return !request_.group().empty(); }
  // Returns whether it is going to wait, after the stream has ended so.
  bool Begin(const absl::Status& end);
  // Nothing if `timeout` passes first. Fails once the patience is used up, or the reader is
  // refused.
  absl::StatusOr<std::optional<Joined>> Try(const ring::ResumePoint& point,
                                            std::chrono::nanoseconds timeout);

 private:
  absl::StatusOr<std::optional<Joined>> Answer(std::chrono::nanoseconds timeout);

  const SubscribeCall::Opener open_;
  v1::SubscribeRequest request_;
  const uint64_t endpoint_id_;
  const std::chrono::nanoseconds patience_;
  Clock::time_point give_up_at_;
  Clock::time_point try_at_;
  Clock::time_point tried_at_;
  bool has_had_grace_ = false;
  absl::Status last_failure_;
  std::unique_ptr<SubscribeCall> call_;
};

}  // namespace rdmad

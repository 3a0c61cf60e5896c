#include "client/cpp/subscribe_request.h"

#include <google/protobuf/util/time_util.h>

namespace rdmad {

void SetMembership(const std::string& group, uint32_t most_held,
                   std::chrono::nanoseconds hold_timeout, v1::SubscribeRequest& request) {
  request.set_group(group);
  request.set_most_held_count(most_held);
  if (hold_timeout.count() == 0) return;
  *request.mutable_hold_timeout() =
      google::protobuf::util::TimeUtil::NanosecondsToDuration(hold_timeout.count());
}

absl::Status CheckNamedIsLossless(const v1::SubscribeRequest& request) {
  if (request.lossless() || (request.reader().empty() && request.group().empty())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("a named reader is lossless; leave out the name, or lossy");
}

absl::Status CheckKnowsGroups(const v1::SubscribeRequest& request,
                              const v1::Attachment& attachment) {
  if (request.group().empty() || !attachment.member().empty()) return absl::OkStatus();
  return absl::UnimplementedError("this rdmad has no groups; update it");
}

}  // namespace rdmad

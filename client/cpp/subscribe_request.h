// What the C and C++ readers both do with a stream's first request.
#pragma once

#include <chrono>
#include <string>

#include "absl/status/status.h"
#include "rdmad/v1/data.pb.h"

namespace rdmad {

// The numbers may be 0, for the defaults.
void SetMembership(const std::string& group, uint32_t most_held,
                   std::chrono::nanoseconds hold_timeout, v1::SubscribeRequest& request);
absl::Status CheckNamedIsLossless(const v1::SubscribeRequest& request);
// An earlier release would give every member every frame.
absl::Status CheckKnowsGroups(const v1::SubscribeRequest& request,
                              const v1::Attachment& attachment);

}  // namespace rdmad

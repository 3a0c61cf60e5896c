#pragma once

#include "absl/status/statusor.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad {

// `request`, with the fields that it leaves out taken from the profile that it names, if any.
absl::StatusOr<v1::CreateEndpointRequest> ApplyProfile(const v1::CreateEndpointRequest& request);

}  // namespace rdmad

#pragma once

#include <google/protobuf/message.h>

#include "absl/status/status.h"

namespace rdmad {

// Bounds every list and text in a request, at any depth. What an endpoint keeps of one comes back
// in each listing, which must stay small enough for any client.
absl::Status CheckSizes(const google::protobuf::Message& request);

}  // namespace rdmad

#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad::config {

// `assignment` is KEY=VALUE. The key is a field, like "image.fill", or else a parameter of the
// profile. A list's values are parted by commas, and a shape's also by an x.
absl::Status ApplySetting(std::string_view assignment, v1::CreateEndpointRequest& request);

}  // namespace rdmad::config

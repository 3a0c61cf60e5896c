#pragma once

#include "dataplane/endpoint_config.h"

namespace rdmad {

// The same, with an address in place of each name.
absl::StatusOr<EndpointConfig> ResolveNames(EndpointConfig config);

}  // namespace rdmad

#pragma once

#include "dataplane/placement/placement.h"

namespace rdmad {

// Which interface a UDP endpoint listens on, and whether through a device or through sockets.
absl::StatusOr<Placement> PlaceCapture(const EndpointConfig& config);

}  // namespace rdmad

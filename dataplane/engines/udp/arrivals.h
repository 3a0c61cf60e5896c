#pragma once

#include <vector>

#include "dataplane/engines/settings.h"

namespace rdmad::udp {

// Whether its socket is tied to one interface.
inline bool NeedsInterface(const Destination& destination) {
  return destination.address.is_group() || destination.address.host.IsLinkLocal();
}

// For each destination that needs one: the index of the interface that it arrives on now. Otherwise
// 0, as when that interface, or the route or address that would choose it, is not there.
absl::StatusOr<std::vector<uint32_t>> FindArrivals(const LocalPort& port);

}  // namespace rdmad::udp

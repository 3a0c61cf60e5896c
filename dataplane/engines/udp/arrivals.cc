#include "dataplane/engines/udp/arrivals.h"

#include <net/if.h>

#include <algorithm>

#include "base/status.h"
#include "net/routes.h"

namespace rdmad::udp {
namespace {

// The address may have moved to another, and a group needs no address on its interface.
absl::StatusOr<uint32_t> FindOwnArrival(const LocalPort& port) {
  if (port.interface.empty() || !port.zone.empty()) return if_nametoindex(port.zone.c_str());
  RDMAD_ASSIGN_OR_RETURN(const auto link, FindInterface(port.gid));
  return link ? link->index : if_nametoindex(port.interface.c_str());
}

absl::StatusOr<uint32_t> FindArrival(const Destination& destination, const LocalPort& port,
                                     uint32_t own) {
  const Gid& host = destination.address.host;
  if (!NeedsInterface(destination)) return 0;
  if (!destination.address.is_group()) {
    const auto link = OwnInterface("destination", host, destination.zone);
    if (link.ok()) return link->index;
    if (IsNotYet(link.status())) return 0;
    return link.status();
  }
  if (!destination.zone.empty()) return if_nametoindex(destination.zone.c_str());
  if (!port.interface.empty()) return own;
  RDMAD_ASSIGN_OR_RETURN(const std::optional<Route> route, FindRoute({}, host));
  return route ? route->interface.index : 0;
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> FindArrivals(const LocalPort& port) {
  std::vector<uint32_t> arrivals(port.destinations.size());
  if (std::ranges::none_of(port.destinations, NeedsInterface)) return arrivals;
  RDMAD_ASSIGN_OR_RETURN(const uint32_t own, FindOwnArrival(port));
  for (size_t i = 0; i < arrivals.size(); ++i) {
    RDMAD_ASSIGN_OR_RETURN(arrivals[i], FindArrival(port.destinations[i], port, own));
  }
  return arrivals;
}

}  // namespace rdmad::udp

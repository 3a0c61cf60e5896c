#include "dataplane/placement/resolved_names.h"

#include "base/status.h"
#include "net/names.h"

namespace rdmad {
namespace {

absl::Status ResolvePlace(Place& place, bool captures_udp) {
  // There a device settles which of several interfaces is meant.
  if (!place.gives_address() || (place.address && place.names_device())) return absl::OkStatus();
  // A capture takes only the interface from it.
  const absl::StatusOr<Host> host =
      ResolveOwn({place.address, place.name, place.zone}, captures_udp);
  if (!host.ok()) return InField("address", host.status());
  place.address = host->address;
  place.zone = host->zone;
  place.name.clear();
  return absl::OkStatus();
}

absl::Status ResolveDestination(Destination& destination, const Place& place) {
  Gid& address = destination.address.host;
  if (destination.name.empty() && !address.IsLinkLocal()) return absl::OkStatus();
  Host given{.name = std::exchange(destination.name, ""), .zone = destination.zone};
  if (given.name.empty()) given.address = address;
  if (given.zone.empty() && given.address == place.address) given.zone = place.zone;
  RDMAD_ASSIGN_OR_RETURN(const Host host, ResolveOwn(given));
  address = *host.address;
  if (address.IsLinkLocal()) destination.zone = host.zone;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<EndpointConfig> ResolveNames(EndpointConfig config) {
  RDMAD_RETURN_IF_ERROR(ResolvePlace(config.place, config.captures_udp()));
  if (!config.route_to_name.empty()) {
    const absl::StatusOr<Host> peer =
        ResolvePeer({.name = std::exchange(config.route_to_name, "")});
    if (!peer.ok()) return InField("route_to", peer.status());
    config.route_to = peer->address;
  }
  if (config.destinations.empty()) return config;
  for (Destination& destination : config.destinations) {
    const absl::Status resolved = ResolveDestination(destination, config.place);
    if (!resolved.ok()) return InField("destinations", resolved);
  }
  RDMAD_RETURN_IF_ERROR(AboutField("destinations", CheckDestinations(config.destinations)));
  return config;
}

}  // namespace rdmad

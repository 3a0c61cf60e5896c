#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/engines/settings.h"
#include "dataplane/placement/address_choice.h"

namespace rdmad {

// Which engine an endpoint gets, where, and why.
struct Placement {
  bool captures_udp() const { return !port.destinations.empty(); }

  Engine engine = Engine::kSoft;
  LocalPort port;
  std::string reason;
  // The one that was asked for, or else the NIC's.
  std::optional<uint32_t> numa_node;
  // Whether sockets feed an assembler.
  bool has_image_sockets = false;
  // For UDP: the longest payload that the link carries in one packet.
  uint32_t datagram_bytes = 0;
  // What a slot must hold, if that is more than the largest frame.
  std::optional<uint32_t> receive_bytes;
};

// Looks at the host's devices and interfaces. A device that is meant for the address but cannot be
// used is an error, never a reason to fall back to the soft engine.
// `chosen` stands in for an address that the config lacks.
absl::StatusOr<Placement> ChoosePlacement(EndpointConfig config,
                                          const std::optional<AddressChoice::Chosen>& chosen);

// The same for a new endpoint, whose config may have names, networks or route_to.
absl::StatusOr<Placement> ChooseFirstPlacement(const EndpointConfig& config);

}  // namespace rdmad

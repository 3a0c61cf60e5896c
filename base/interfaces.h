#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/gid.h"
#include "base/network.h"

namespace rdmad {

using MacAddress = std::array<uint8_t, 6>;

struct NetworkInterface {
  std::string name;
  uint32_t mtu_bytes = 0;
  MacAddress mac{};
  // False for an address like 127.0.0.2, which a loopback interface answers to without having it.
  bool has_exact_address = false;
  // For IP over InfiniBand, the GID of the port underneath.
  std::optional<Gid> infiniband_gid;
};

// The interface of this host that the IP address `address` belongs to, if any.
absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address);

// The same, where having none is an error. `what` names the address in it.
absl::StatusOr<NetworkInterface> OwnInterface(std::string_view what, const Gid& address);

// The largest MTU among the interfaces with the Ethernet address of `link`, as a port and its VLANs
// have.
absl::StatusOr<uint32_t> LargestMtuOfPort(const NetworkInterface& link);

// The same among all of this host's.
absl::StatusOr<uint32_t> LargestMtuOfHost();

struct InterfaceAddress {
  Gid address;
  // The addresses that it reaches without a router.
  Network link;
};

// Of the interfaces that are up.
absl::StatusOr<std::vector<InterfaceAddress>> ListAddresses();

// The address that this host would send to `peer`, which may be a multicast group, from, if it has
// a route there. Sends nothing.
std::optional<Gid> RouteSource(const Gid& peer);

// For an endpoint whose address has been removed. It may come back.
absl::Status AddressGone(const Gid& address);

}  // namespace rdmad

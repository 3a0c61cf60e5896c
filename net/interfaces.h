// This host's network interfaces and their addresses, as they are now.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/gid.h"
#include "base/mac_address.h"
#include "base/network.h"

namespace rdmad {

struct NetworkInterface {
  std::string name;
  uint32_t index = 0;
  uint32_t mtu_bytes = 0;
  MacAddress mac{};
  bool is_up = false;
  bool has_carrier = false;
  uint32_t carrier_changes = 0;
  // False for loopback, dummies and tunnels.
  bool has_neighbours = false;
  // False for an address like 127.0.0.2, which a loopback interface answers to without having it.
  bool has_exact_address = false;
  // For IP over InfiniBand: the GID of the port underneath, and the partition.
  std::optional<Gid> infiniband_gid;
  std::optional<uint16_t> partition_key;
};

struct InterfaceAddress {
  Gid address;
  // The addresses that it reaches without a router.
  Network link;
  uint32_t interface = 0;
  // An IPv6 address is so until its link is up and nobody else has claimed it.
  bool is_tentative = false;
};

// Nothing if there is none.
absl::StatusOr<std::optional<NetworkInterface>> InterfaceNamed(const std::string& name);
absl::StatusOr<std::optional<NetworkInterface>> InterfaceAt(uint32_t index);

// The first interface that the IP address `address` belongs to, if any. `zone` names the only one
// that counts.
absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address,
                                                              const std::string& zone = "");
// The same, where it is an error if the address cannot be used now. `what` names it there.
absl::StatusOr<NetworkInterface> OwnInterface(std::string_view what, const Gid& address,
                                              const std::string& zone = "");

// The largest MTU among the interfaces with the Ethernet address of `link`, as a port and its VLANs
// have.
absl::StatusOr<uint32_t> LargestMtuOfPort(const NetworkInterface& link);
// The same among all of this host's.
absl::StatusOr<uint32_t> LargestMtuOfHost();

absl::StatusOr<std::vector<InterfaceAddress>> AllAddresses();
// Those that can be used, on interfaces that are up.
absl::StatusOr<std::vector<InterfaceAddress>> ListAddresses();

// Packets, errors and drops. Empty if they cannot be read.
std::map<std::string, uint64_t> ReadInterfaceCounters(const std::string& interface);
// For each interface, the packets that came damaged, or found no room in the NIC.
std::map<std::string, uint64_t> ReceiveLosses();

// For an endpoint whose address has been removed. It may come back.
absl::Status AddressGone(const Gid& address);

}  // namespace rdmad

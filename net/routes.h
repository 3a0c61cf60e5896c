// Which way the kernel would send. Nothing here sends anything.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/gid.h"
#include "net/interfaces.h"

namespace rdmad {

struct Route {
  NetworkInterface interface;
  uint32_t mtu_bytes = 0;
  std::optional<Gid> gateway;
  // Whether it ends in this host.
  bool is_local = false;
};

// Nothing if there is none. `from` may be all zeros. It leaves by the interface with the index
// `through`, unless that is 0.
absl::StatusOr<std::optional<Route>> FindRoute(const Gid& from, const Gid& to,
                                               uint32_t through = 0);

// The interface that packets from `from`, an address of `own`, must be told to leave by, or 0.
// With two ports in one subnet, the routing table sends all by the first.
absl::StatusOr<uint32_t> ChooseEgress(const Gid& from, const Gid& to, const NetworkInterface& own);

// The address that this host would send to `peer`, which may be a multicast group, from, if it has
// a route there.
std::optional<Gid> RouteSource(const Gid& peer);

struct Neighbour {
  enum class State { kNotAsked, kSilent, kKnown };

  State state = State::kNotAsked;
  std::string mac;
};

absl::StatusOr<Neighbour> FindNeighbour(uint32_t interface, const Gid& address);

}  // namespace rdmad

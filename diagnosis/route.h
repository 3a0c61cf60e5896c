#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/gid.h"

namespace rdmad::diagnosis {

// The kernel's way to a peer.
struct Route {
  enum class Neighbour { kNotNeeded, kNotAsked, kSilent, kKnown };

  std::string interface;
  uint32_t mtu_bytes = 0;
  std::optional<Gid> gateway;
  // Of the gateway, or without one of the peer.
  Neighbour neighbour = Neighbour::kNotNeeded;
  std::string mac;
};

// Nothing if there is none. It sends nothing. `interface` tells where a link-local address is.
absl::StatusOr<std::optional<Route>> FindRoute(const Gid& from, const Gid& to,
                                               const std::string& interface);

// Packets, errors and drops. Empty if they cannot be read.
std::map<std::string, uint64_t> ReadInterfaceCounters(const std::string& interface);

}  // namespace rdmad::diagnosis

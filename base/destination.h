#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/udp_address.h"

namespace rdmad {

// Where one stream of plain UDP is sent to.
struct Destination {
  // "IP:PORT", "NAME:PORT", or ":PORT" or "PORT" for 0.0.0.0. The port may be a range,
  // "FIRST-LAST". A multicast group may have "SOURCE@" before it, and on IPv4 "+N" after it, which
  // stands for the next N groups too. An IP address may have "%INTERFACE".
  static absl::StatusOr<std::vector<Destination>> Parse(std::string_view text);
  std::string ToString() const;
  bool operator==(const Destination&) const = default;

  UdpAddress address;
  // The only sender to take a group's datagrams from.
  std::optional<Gid> source;
  // As in Host. With a name, the address has only its port.
  std::string name;
  std::string zone;
};

// Whether each can have a channel, and no datagram would be for two of them.
absl::Status CheckDestinations(std::span<const Destination> destinations);

}  // namespace rdmad

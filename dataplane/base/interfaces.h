#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "dataplane/base/gid.h"

namespace rdmad {

struct NetworkInterface {
  std::string name;
  uint32_t mtu_bytes = 0;
  // False for an address like 127.0.0.2, which a loopback interface answers to without having it.
  bool has_exact_address = false;
  // For IP over InfiniBand, the GID of the port underneath.
  std::optional<Gid> infiniband_gid;
};

// The interface of this host that the IP address `address` belongs to, if any.
absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address);

}  // namespace rdmad

// Which device, port and GID an endpoint uses. These functions only look at what they are given.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "dataplane/engines/settings.h"
#include "dataplane/engines/verbs/device_info.h"

namespace rdmad::verbs {

// The best match: an active port, then RoCE v2 or InfiniBand before RoCE v1, then IPv4, then a
// routable address. Returns nothing only if the request names no device and none is meant for it;
// a device that is meant but unusable is an error. `interface` is the network interface that has
// the requested address, or empty.
absl::StatusOr<std::optional<LocalPort>> SelectPort(std::span<const DeviceInfo> devices,
                                                    const Place& request,
                                                    const std::string& interface);

// Whether a socket on RoCE's own UDP port of `address` would get any packets.
absl::Status CheckSocketGetsRoce(std::span<const DeviceInfo> devices, const Gid& address);

// Where `gid` is in the table of `port` now. An address that is removed and added again may come
// back at another index.
absl::StatusOr<uint32_t> FindGidIndex(const PortInfo& port, const GidEntry& gid);

}  // namespace rdmad::verbs

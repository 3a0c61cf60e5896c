#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/gid.h"

namespace rdmad::verbs {

enum class GidType { kInfiniBand, kRoceV1, kRoceV2 };
enum class PortState { kDown, kInit, kArmed, kActive };

struct GidEntry {
  uint32_t index = 0;
  Gid gid;
  GidType type = GidType::kRoceV2;
  // The network interface that has this address; empty on InfiniBand.
  std::string interface;
};

struct PortInfo {
  uint8_t number = 0;
  PortState state = PortState::kDown;
  bool infiniband = false;
  // As a virtual function's InfiniBand port does, even within its subnet.
  bool requires_global_route = false;
  uint16_t lid = 0;
  uint32_t mtu_bytes = 0;
  uint32_t max_message_bytes = 0;
  // 0 if it is unknown.
  uint64_t bits_per_second = 0;
  // The entries in use, by index. The table may have holes.
  std::vector<GidEntry> gids;
};

struct DeviceLimits {
  uint32_t queue_pairs = 0;
  uint32_t queue_depth = 0;
  uint32_t gather_ranges = 0;
  uint32_t completion_queue_entries = 0;
  uint64_t region_bytes = 0;
  bool steers_flows = false;
};

struct DeviceInfo {
  std::string name;
  // Why the device cannot be used. Then only its name and the GIDs of its ports are known.
  absl::Status error;
  uint64_t guid = 0;
  DeviceLimits limits;
  uint32_t vendor_id = 0;
  uint32_t part_id = 0;
  std::string firmware;
  std::vector<PortInfo> ports;
};

}  // namespace rdmad::verbs

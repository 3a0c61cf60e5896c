#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/endpoint_settings.h"
#include "dataplane/page_policy.h"

namespace rdmad {

// For UDP the link carries `datagram_bytes`.
uint64_t SlotBytesOf(const EndpointConfig& config, uint64_t datagram_bytes);

// The region has `page_count` pages. `fitting` is the default count, for the caller's own memory.
absl::StatusOr<SlotSizes> SizeSlots(const EndpointConfig& config, uint64_t datagram_bytes,
                                    uint64_t page_count, std::optional<uint64_t> fitting = {});

// Adds those for the history.
absl::Status AddHistory(const EndpointConfig& config, SlotSizes& slots);

// What a device's port asks for, and what the host allows.
struct PortPace {
  uint64_t bits_per_second = 0;
  uint32_t most_receives = 0;
  // For all the slots.
  uint64_t most_bytes = 0;
};

// Raises the defaults in `slots` until the receives that are posted last a millisecond.
SlotSizes KeepPace(const EndpointConfig& config, SlotSizes slots, uint64_t stride,
                   const PortPace& pace);

// Without its NUMA node.
PagePolicy PagePolicyOf(const EndpointConfig& config);

}  // namespace rdmad

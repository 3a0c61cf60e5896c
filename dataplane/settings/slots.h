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

// Without its NUMA node.
PagePolicy PagePolicyOf(const EndpointConfig& config);

}  // namespace rdmad

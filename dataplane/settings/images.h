#pragma once

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/endpoint_settings.h"
#include "dataplane/images/plan.h"
#include "dataplane/settings/slots.h"

namespace rdmad {

// These are for a config that has an image.

// Also checks it against the rest of the config.
absl::StatusOr<images::Plan> PlanOf(const EndpointConfig& config);

// The longest packet that it takes. For UDP the link carries `datagram_bytes`.
uint32_t PacketBytesOf(const EndpointConfig& config, uint64_t datagram_bytes);

// Its `receive_depth` counts buffers of `buffer_bytes`, for packets. `fitting` is as for SizeSlots.
absl::StatusOr<SlotSizes> SizeImageSlots(const EndpointConfig& config, const images::Plan& plan,
                                         uint32_t buffer_bytes, const PortPace& pace = {},
                                         std::optional<uint64_t> fitting = {});

uint32_t WindowOf(const EndpointConfig& config, const images::Plan& plan, uint64_t slot_count);

}  // namespace rdmad

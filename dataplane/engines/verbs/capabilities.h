// What a device can do beyond what every device can.
#pragma once

#include <infiniband/verbs.h>

#include "absl/status/status.h"
#include "base/address.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/verbs/device_clock.h"

namespace rdmad::verbs {

struct Capabilities {
  // Set if its completions can be timed.
  std::optional<DeviceClock> clock;
  ibv_odp_caps on_demand{};
  // The READs that it can answer at once on one queue pair.
  uint8_t peer_reads = 0;
  Quirks quirks;
};

// What the device will not tell of, it is taken to lack.
Capabilities QueryCapabilities(ibv_context* context);

// Slots need it for receives. With `one_sided` there is a region, which needs it for all the rest.
absl::Status CheckOnDemandPaging(const Capabilities& device, TransportType transport,
                                 bool one_sided);

}  // namespace rdmad::verbs

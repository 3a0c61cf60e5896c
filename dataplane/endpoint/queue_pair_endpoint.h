#pragma once

#include <memory>

#include "dataplane/endpoint.h"
#include "dataplane/endpoint/endpoint_memory.h"
#include "dataplane/placement/device_pool.h"

namespace rdmad {

// The one kind of Endpoint, on either engine. Whatever step fails, nothing is left behind.
absl::StatusOr<std::unique_ptr<Endpoint>> CreateQueuePairEndpoint(
    DevicePool& devices, const EndpointMemory::Sources& sources, const EndpointConfig& config,
    EndpointCallbacks callbacks);

}  // namespace rdmad

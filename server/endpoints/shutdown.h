// What becomes of the endpoints when the daemon stops. The steps are in their order.
#pragma once

#include <span>

#include "server/endpoints/endpoint_registry.h"

namespace rdmad {

// They take no more frames, and have published all that they have taken.
void SuspendAll(std::span<const EndpointRegistry::Handle> endpoints);

// Until the lossless readers that are attached have released everything. Then it logs what the
// others are going to lose.
void AwaitReaders(std::span<const EndpointRegistry::Handle> endpoints, Clock::time_point deadline);

// Keeps those that can be kept, and deletes the rest.
void LeaveAll(std::span<const EndpointRegistry::Handle> endpoints);

}  // namespace rdmad

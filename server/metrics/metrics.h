#pragma once

#include <string>

#include "base/quota.h"
#include "server/endpoints/endpoint_registry.h"

namespace rdmad {

// What there is to measure.
struct Measured {
  const EndpointRegistry& registry;
  const Dataplane& dataplane;
  const Quota& streams;
  uint32_t most_endpoints = 0;
  uint64_t most_memory_bytes = 0;
};

// It reads the counts that GetEndpoint does, and neither wakes a worker nor waits for one.
std::string MetricsPage(const Measured& daemon);

}  // namespace rdmad

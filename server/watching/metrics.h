#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "server/backend.h"

namespace rdmad {

// It reads the counts that GetEndpoint does, and neither wakes a worker nor waits for one.
std::vector<prometheus::MetricFamily> CollectMetrics(const Backend& backend);

}  // namespace rdmad

#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace rdmad {

// Reads a list like "2", "2,4" or "2-5,8", as taskset does. Keeps its order.
absl::StatusOr<std::vector<int>> ParseCpuList(std::string_view text);

// Of the CPUs that this process may use, the quietest of each NUMA node.
const std::vector<int>& DefaultCpus();

// Keeps this thread, and those that it starts, off the workers' CPUs if there is any other. A
// stream that copies large frames on a worker's CPU would make that drop datagrams.
void KeepOff(const std::vector<int>& worker_cpus);

}  // namespace rdmad

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace rdmad {

// The CPUs that this process may run on, in order.
std::vector<int> AllowedCpus();

// Nothing if the kernel knows no NUMA.
std::optional<uint32_t> NumaNodeOfCpu(int cpu);
// Of the RDMA device or else the network interface, either of which may be empty. Nothing for a
// virtual one, or if the firmware does not say.
std::optional<uint32_t> NumaNodeOfNic(const std::string& device, const std::string& interface);

// Refuses a node that this host lacks, or that has not `bytes` of ordinary pages to give. Faulting
// them in would not fail, but wake the out-of-memory killer.
absl::Status CheckNumaNode(uint32_t node, size_t bytes);

// Runs `allocate` with this thread taking pages from `node` alone. A file's pages are allocated
// before it is mapped, when there is nothing else to bind.
absl::Status WithPagesFrom(uint32_t node, const std::function<absl::Status()>& allocate);

// Keeps `memory` on `node` from now on, through swapping and balancing.
absl::Status BindToNumaNode(std::span<std::byte> memory, uint32_t node);

}  // namespace rdmad

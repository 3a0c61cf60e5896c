// How the rdmad processes of a host keep their workers off each other's CPUs. A claim is a name in
// the kernel's abstract namespace of sockets, which any user can take and a process's end frees.
#pragma once

#include <optional>
#include <span>

namespace rdmad {

// A claim lasts as long as the process. Thread-safe.
void ClaimCpu(int cpu);

// Claims the one that the fewest other processes have, and of those the last, since the first tends
// to get the interrupts. Nothing if each has more than `most_others`.
std::optional<int> ClaimQuietestCpu(std::span<const int> cpus, int most_others = 15);

}  // namespace rdmad

// How the rdmad processes of a host keep their workers off each other's CPUs. A claim is a name in
// the kernel's abstract namespace of sockets, which any user can take and a process's end frees.
#pragma once

#include <span>

namespace rdmad {

// Claims, for as long as this process lives, the one of `cpus` that the fewest others have. Of
// those it takes the last, since the first tends to get the interrupts. Thread-safe.
int ClaimQuietestCpu(std::span<const int> cpus);

}  // namespace rdmad

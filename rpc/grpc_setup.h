#pragma once

#include "absl/synchronization/mutex.h"

namespace rdmad {

// For a program's main. Debian's Abseil is built to search a graph for deadlocks at each of gRPC's
// locks, which is slow and takes memory.
inline void SkipDeadlockSearch() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

}  // namespace rdmad

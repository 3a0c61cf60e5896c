#pragma once

#include <memory>

#include "dataplane/engine/engine.h"

namespace rdmad {

// For an engine that copies with the CPU: memory needs no pinning, and only a peer needs a key.
std::unique_ptr<ProtectionDomain> MakeUnpinnedDomain();

}  // namespace rdmad

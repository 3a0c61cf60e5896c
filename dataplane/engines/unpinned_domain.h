#pragma once

#include <memory>

#include "dataplane/engines/engine.h"

namespace rdmad {

// For an engine that copies with the CPU: memory needs no pinning, and only a peer needs a key.
std::unique_ptr<ProtectionDomain> MakeUnpinnedDomain();

// The device of such an engine.
class UnpinnedDevice : public Device {
 public:
  absl::Status CheckOnDemandPaging(TransportType /*transport*/, bool /*one_sided*/) const final {
    return absl::OkStatus();
  }
  absl::StatusOr<std::unique_ptr<ProtectionDomain>> CreateDomain() final {
    return MakeUnpinnedDomain();
  }
};

}  // namespace rdmad

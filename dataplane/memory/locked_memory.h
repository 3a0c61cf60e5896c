#pragma once

#include <cstdint>
#include <optional>

namespace rdmad {

// What this process may have a device pin, and has.
struct LockedMemory {
  static LockedMemory Read();

  std::optional<uint64_t> limit_bytes;
  uint64_t pinned_bytes = 0;
};

}  // namespace rdmad

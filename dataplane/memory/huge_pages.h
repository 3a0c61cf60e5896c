#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace rdmad {

inline constexpr uint64_t kSmallHugePageBytes = 2 << 20;
inline constexpr uint64_t kLargeHugePageBytes = 1 << 30;

// The hugetlbfs mounts with pages of this size that this process may write to.
std::vector<std::filesystem::path> FindHugePageMounts(uint64_t page_bytes);

// The command that makes one.
std::string HugePageMountCommand(uint64_t page_bytes);

struct HugePagePool {
  // Of the host, or of one NUMA node.
  static HugePagePool Read(uint64_t page_bytes, std::optional<uint32_t> node = {});

  // The file that sets `reserved`.
  std::string control;
  uint64_t reserved = 0;
  uint64_t free = 0;
};

// The errors for a lack of each.
absl::Status NoHugePageMount(uint64_t page_bytes);
absl::Status TooFewHugePages(uint64_t page_bytes, uint64_t bytes, std::optional<uint32_t> node);

}  // namespace rdmad

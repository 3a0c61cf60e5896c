#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rdmad {

enum class HugePages { kOff, kPreferred, kRequired };

// Which pages to take.
struct PagePolicy {
  // Preferred pages of 1 GiB give way to those of 2 MiB, and those to ordinary ones.
  HugePages huge_pages = HugePages::kOff;
  uint64_t huge_page_bytes = 0;
  std::optional<uint32_t> numa_node;
  // Whether to take pages from anywhere if the node cannot give them.
  bool may_leave_node = false;
};

// Which pages were taken.
struct PageReport {
  // 0 for ordinary pages.
  uint64_t huge_page_bytes = 0;
  std::optional<uint32_t> numa_node;
  // Why they are not the ones that were preferred.
  std::vector<std::string> notes;
};

}  // namespace rdmad

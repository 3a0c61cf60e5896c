#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace rdmad {

// Reads a list like "2", "2,4" or "2-5,8", as taskset does. Keeps its order.
absl::StatusOr<std::vector<int>> ParseCpuList(std::string_view text);

}  // namespace rdmad

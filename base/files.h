#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace rdmad {

// All of a file or pipe. One of more than `most_bytes` is RESOURCE_EXHAUSTED, and is not read on.
absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path, size_t most_bytes);

// As much of it as can be read.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);

}  // namespace rdmad

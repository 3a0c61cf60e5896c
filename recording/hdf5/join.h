#pragma once

#include <map>

#include "recording/file.h"

namespace rdmad::recording::hdf5 {

// Writes `recording` with virtual datasets, which show the `parts` beside it as one.
absl::Status JoinParts(const Path& recording, const std::map<uint32_t, Path>& parts);

}  // namespace rdmad::recording::hdf5

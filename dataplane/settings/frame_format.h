#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/framing.h"
#include "dataplane/region_config.h"

namespace rdmad {

// Checks `framing` against the endpoint's region, if it has one, and fills in the defaults.
absl::StatusOr<FrameFormat> FormatOf(const Framing& framing,
                                     const std::optional<RegionConfig>& region);

}  // namespace rdmad

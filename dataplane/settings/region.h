#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"

namespace rdmad {

// The region that `endpoint` asks for, if any, with whichever sizes follow from the others. Its
// size stays 0 if it only names one that exists.
absl::StatusOr<std::optional<RegionConfig>> RegionOf(const EndpointConfig& endpoint);

// Whether whoever asks for `wanted`, from RegionOf, can be given the region that has that name.
absl::Status CheckSameRegion(const RegionConfig& existing, const RegionConfig& wanted);

}  // namespace rdmad

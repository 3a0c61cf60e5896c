// The file of an endpoint's settings, in a daemon's folder.
#pragma once

#include "rdmad/v1/state.pb.h"
#include "state/files.h"

namespace rdmad::config {

absl::StatusOr<v1::KeptEndpoint> ReadKeptEndpoint(const state::Path& folder, uint64_t id);

// The name of its region's file, without the folder, or empty.
std::string RegionFileOf(const v1::KeptEndpoint& endpoint);

// Frees the regions that no endpoint there has, unless one of those cannot say which it has.
absl::Status RemoveUnusedRegions(const state::Path& folder);

}  // namespace rdmad::config

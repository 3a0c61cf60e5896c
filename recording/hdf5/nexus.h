#pragma once

#include <cstdint>
#include <functional>

#include "recording/hdf5/description.h"
#include "recording/hdf5/schema.h"

namespace rdmad::recording::hdf5 {

// Gives a new file its groups, texts and metadata, and the schema's datasets as `create` makes
// them.
void LayOut(hid_t file, const Description& description, const Schema& schema,
            const std::function<Handle(const Series::Shape&)>& create);
// In place, so that a file in SWMR mode can take it.
void SetTimes(hid_t file, int64_t start_ns, int64_t end_ns);

absl::StatusOr<Description> ReadDescription(hid_t file, const Path& path);

}  // namespace rdmad::recording::hdf5

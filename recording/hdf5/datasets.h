#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "recording/hdf5/description.h"
#include "recording/hdf5/schema.h"

namespace rdmad::recording::hdf5 {

// One part, as libhdf5 has it open.
struct Datasets {
  static absl::StatusOr<std::unique_ptr<Datasets>> Open(Handle file, const Path& path);

  // `sequence` grows last, so the others have at least as many.
  uint64_t frame_count() const { return columns.front().rows(); }
  // Of `sequence` or the time.
  uint64_t NumberAt(size_t column, uint64_t row) const;
  bool is_writable() const;

  Handle file;
  Description description;
  Schema schema;
  std::vector<Series> columns;
  std::optional<Series> arrays;
  std::optional<Series> stream;
  std::optional<Series> events;
};

}  // namespace rdmad::recording::hdf5

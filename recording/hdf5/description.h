#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "recording/contents.h"
#include "recording/format.h"
#include "recording/part_format.h"

namespace rdmad::recording::hdf5 {

// All that a file says of itself, as one attribute. Every release reads all that an earlier one
// wrote, so a change to it or to the Schema needs a new version and a reader for the old.
struct Description {
  static constexpr uint32_t kVersion = 1;

  static absl::StatusOr<Description> Parse(std::string_view text, const Path& path);
  std::string ToJson() const;

  IndexHeader header;
  Contents contents;
  std::optional<PartFormat::Joined> joined;
};

}  // namespace rdmad::recording::hdf5

#pragma once

#include <optional>
#include <string>

#include "recording/part_format.h"

namespace rdmad::cli {

// A file's name with a place for the run's number, like run-{n}.h5 or run-{n:04}.h5.
class RunPattern {
 public:
  // Nothing for a plain name.
  static absl::StatusOr<std::optional<RunPattern>> Parse(const recording::Path& path);

  recording::Path folder() const { return folder_.empty() ? "." : folder_; }
  recording::Path PathOf(uint64_t number) const;
  // Of those that have a file or a part, or 0.
  uint64_t FindHighest(const recording::PartFormat& format) const;

 private:
  recording::Path folder_;
  std::string before_;
  int width_ = 1;
  std::string after_;
};

}  // namespace rdmad::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "recording/contents.h"

namespace rdmad::cli {

// What the user says of a run, by flags and in a file of KEY=VALUE lines.
class RunMetadata {
 public:
  bool empty() const { return given_.empty() && !path_; }
  absl::Status Add(std::string_view pair);
  void set_path(const std::string& path) { path_ = path; }

  // With the file as it is now. A flag overrides it.
  absl::StatusOr<std::vector<recording::Metadatum>> Read() const;

 private:
  std::vector<recording::Metadatum> given_;
  std::optional<std::string> path_;
};

// The two lists in one, in which `later` overrides.
absl::StatusOr<std::vector<recording::Metadatum>> MergeMetadata(
    const std::vector<recording::Metadatum>& earlier, std::vector<recording::Metadatum> later);

}  // namespace rdmad::cli

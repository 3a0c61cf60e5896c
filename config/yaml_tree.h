#pragma once

#include <yaml-cpp/node/node.h>

#include <string>

#include "absl/status/statusor.h"
#include "config/origins.h"

namespace rdmad::config {

// The one document in `text`, if it nests no deeper than `most_depth` and has at most `most_nodes`
// keys and values.
absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, size_t most_depth, size_t most_nodes,
                                     const Origins& origins);

}  // namespace rdmad::config

#pragma once

#include <google/protobuf/message.h>
#include <yaml-cpp/node/node.h>

#include <string>
#include <vector>

#include "config/expression.h"
#include "config/reader.h"

namespace rdmad::config {

size_t MostNodes(const ReadOptions& options);
int LineOf(const YAML::Node& node);

// Fills `message` from the map `root`, and notes each key's line. With `values`, scalars may have
// expressions. Returns the keys that were given as false, 0 or empty, which the message cannot
// show, in order.
absl::StatusOr<std::vector<std::string>> ReadTree(const YAML::Node& root,
                                                  google::protobuf::Message& message,
                                                  Origins& origins, const ReadOptions& options,
                                                  const Values* values = nullptr);

}  // namespace rdmad::config

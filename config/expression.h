// The arithmetic in a profile.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace rdmad::config {

using Values = std::map<std::string, uint64_t, std::less<>>;

// Whole numbers from 0 and the names of `values`, with brackets and Python's + - * // % == != < <=
// >
// >= `and` `or` and `A if B else C`. A plain / must leave no remainder.
absl::StatusOr<uint64_t> Evaluate(std::string_view expression, const Values& values);

// `text`, with the value of each $(expression) in its place.
absl::StatusOr<std::string> Substitute(std::string_view text, const Values& values);

}  // namespace rdmad::config

#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_config.h"

namespace rdmad::cli {

// One trial between two endpoints in one place.
struct Check {
  const char* name;
  // The config has only the engine and the place. Returns what was seen to work.
  absl::StatusOr<std::string> (*run)(EndpointConfig config);
};

std::span<const Check> AllChecks();

}  // namespace rdmad::cli

#pragma once

#include <string>

#include "client/cli/support/command.h"

namespace rdmad::cli {

// Creates and connects the endpoints of a YAML file, or only the one called `name`. If one fails,
// those that it has made are deleted again.
absl::Status CreateFromFile(const Session& session, const std::string& path,
                            const std::string& name);

}  // namespace rdmad::cli

// The endpoints that the configuration declares.
#pragma once

#include "server/backend.h"

namespace rdmad {

// Without making any.
absl::Status CheckDeclared(const DaemonSettings& settings);

// Creates and connects them. A peer that does not answer yet is no error: it is tried until it
// does.
absl::Status StartDeclared(Backend& backend);

}  // namespace rdmad

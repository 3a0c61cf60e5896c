#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"

namespace rdmad::verbs {

// Makes a protection domain, a registration of `memory`, a completion queue and a queue pair on the
// device, and frees them again.
absl::Status TryDevice(const std::string& name, std::span<std::byte> memory);

}  // namespace rdmad::verbs

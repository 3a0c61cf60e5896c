// The verbs engine: an RDMA device through libibverbs.
#pragma once

#include <memory>
#include <string>

#include "dataplane/engines/engine.h"

namespace rdmad::verbs {

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const std::string& name);

}  // namespace rdmad::verbs

#pragma once

#include <memory>

#include "dataplane/engines/engine.h"

namespace rdmad::udp {

// Sockets whose datagrams go straight to QueuePairConfig::intake, with no receives or completions.
std::unique_ptr<Device> OpenImageDevice(int buffer_bytes);

}  // namespace rdmad::udp

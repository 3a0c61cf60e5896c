// The soft engine's way to plain UDP: ordinary sockets, read straight into the slots.
#pragma once

#include <memory>

#include "dataplane/engines/engine.h"

namespace rdmad::udp {

// It serves any address, on any number of workers.
std::unique_ptr<Device> OpenSocketDevice(int buffer_bytes);

}  // namespace rdmad::udp

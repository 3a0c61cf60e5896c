// The soft engine's way to plain UDP: ordinary sockets, read straight into the slots.
#pragma once

#include <memory>

#include "dataplane/engine/engine.h"

namespace rdmad::capture {

// It serves any address, on any number of workers.
std::unique_ptr<Device> OpenSocketDevice(int buffer_bytes);

}  // namespace rdmad::capture

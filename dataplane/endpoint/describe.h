#pragma once

#include "dataplane/endpoint/device_resources.h"

namespace rdmad {

// Fills in what `status.config` has come to: the settings in force, the local address and the
// notes.
void Describe(const EndpointMemory& memory, const DeviceResources& device, EndpointStatus& status);

}  // namespace rdmad

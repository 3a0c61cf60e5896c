#pragma once

#include "rdmad/v1/control.pb.h"
#include "server/backend.h"

namespace rdmad {

// What can be told from the request alone.
absl::Status CheckConnect(const EndpointConfig& config, const v1::ConnectEndpointRequest& request);

// In whichever way `request` asks for. It may block for seconds.
absl::Status Connect(Backend& backend, NamedEndpoint& endpoint,
                     const v1::ConnectEndpointRequest& request);

}  // namespace rdmad

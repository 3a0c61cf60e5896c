#pragma once

#include "rdmad/v1/control.pb.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {

// Its `listen` or `dial`.
absl::StatusOr<SocketAddress> ParseCmAddress(const v1::ConnectEndpointRequest& request);

// Gives `endpoint` a link through rdma_cm, as the request's `listen` or `dial` says.
absl::Status ConnectThroughCm(NamedEndpoint& endpoint, const v1::ConnectEndpointRequest& request);

}  // namespace rdmad

#pragma once

#include <memory>

#include "server/endpoint_events.h"
#include "server/endpoint_registry.h"
#include "server/peer_daemon.h"
#include "server/stream_pump.h"

namespace grpc {
class Service;
}

namespace rdmad {

// The arguments must outlive the services, and the services the gRPC server.
std::unique_ptr<grpc::Service> MakeControlService(EndpointRegistry& registry,
                                                  EndpointEvents& events, StreamPump& pump,
                                                  PeerDirectory& peers);
std::unique_ptr<grpc::Service> MakeDataService(EndpointRegistry& registry, StreamPump& pump);

std::unique_ptr<grpc::Service> MakePeerService(EndpointRegistry& registry);

}  // namespace rdmad

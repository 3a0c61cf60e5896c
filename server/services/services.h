// What a service is made with must outlive it, and the service the gRPC server.
#pragma once

#include <memory>

#include "server/connections/access.h"
#include "server/endpoints/endpoint_registry.h"
#include "server/links/connector.h"
#include "server/streams/ring_listener.h"

namespace grpc {
class Service;
}

namespace rdmad {

// Where Control's calls run. They are apart, so that a slow change cannot hide the daemon's state,
// and a peer that is down holds up nothing but other handshakes.
struct ControlPools {
  TaskPool queries{"rdmad-query", 2};
  TaskPool diagnoses{"rdmad-doctor", 2};
  TaskPool changes{"rdmad-change", 8};
  TaskPool handshakes{"rdmad-dial", 8};
};

using Reloader = std::function<absl::StatusOr<v1::ReloadResponse>(bool force)>;

// `host` is what Diagnose checks the host against.
std::unique_ptr<grpc::Service> MakeControlService(const Gate& gate, EndpointRegistry& registry,
                                                  EndpointEvents& events, StreamPump& pump,
                                                  const Connector& connector, ControlPools& pools,
                                                  const Dataplane::Config& host, Reloader reload);
std::unique_ptr<grpc::Service> MakeDataService(const Gate& gate, EndpointRegistry& registry,
                                               StreamPump& pump, RingListener& rings,
                                               TaskPool& sends);
std::unique_ptr<grpc::Service> MakePeerService(const Gate& gate, EndpointRegistry& registry);

}  // namespace rdmad

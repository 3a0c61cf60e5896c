#pragma once

#include "rdmad/v1/control.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/links/peer_daemon.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

// What can be told from the request alone.
absl::Status CheckConnect(const EndpointConfig& config, v1::ConnectEndpointRequest request);

// Connects endpoints, in whichever way a request asks for. Thread-safe.
class Connector {
 public:
  // The links that it makes work on `pool`.
  Connector(PeerDirectory& peers, TaskPool& pool) : peers_(peers), pool_(pool) {}

  // It may block for seconds.
  absl::Status Connect(NamedEndpoint& endpoint, v1::ConnectEndpointRequest request) const;

 private:
  PeerDirectory& peers_;
  TaskPool& pool_;
};

}  // namespace rdmad

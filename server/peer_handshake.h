#pragma once

#include "absl/status/statusor.h"
#include "rdmad/v1/control.pb.h"
#include "server/named_endpoint.h"

namespace rdmad {

// The calls that a handshake makes to another daemon.
class PeerDaemon {
 public:
  virtual ~PeerDaemon() = default;
  virtual absl::StatusOr<v1::Endpoint> Get(const v1::GetEndpointRequest& request) = 0;
  virtual absl::StatusOr<v1::Endpoint> Connect(const v1::ConnectEndpointRequest& request) = 0;
  virtual absl::StatusOr<v1::Endpoint> Reset(const v1::ResetEndpointRequest& request) = 0;
  // Makes later calls brief, and go ahead even if the caller of the handshake has given up.
  virtual void Detach() = 0;
};

// Connects `endpoint` and the one that `request.peer()` names to each other. No lock is held during
// a call to the peer, so two daemons may do this to each other at once.
absl::Status ConnectToPeer(NamedEndpoint& endpoint, PeerDaemon& peer,
                           const v1::ConnectEndpointRequest& request);

}  // namespace rdmad

#include "server/peer_handshake.h"

#include "dataplane/base/status.h"
#include "proto/conversions.h"
#include "server/requests.h"

namespace rdmad {
namespace {

// Whether the peer keeps its address when it is asked to connect to `own`. Otherwise it refuses, or
// resets and gets a new PSN.
bool KeepsItsAddress(const v1::Endpoint& peer, const Address& own) {
  const bool connecting = peer.state() == v1::Endpoint::RTR || peer.state() == v1::Endpoint::RTS;
  return peer.state() == v1::Endpoint::INIT || (connecting && peer.remote().text() == own.ToText());
}

// Checks all that can be checked before either side changes. Returns the endpoint as the peer is
// to know it, which is after a reset if it has to leave another connection.
absl::StatusOr<EndpointStatus> Prepare(NamedEndpoint& named, const v1::Endpoint& peer,
                                       const v1::ConnectEndpointRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", peer.local()));
  EndpointStatus own;
  RDMAD_RETURN_IF_ERROR(named.With(GenerationOf(request), [&](Endpoint& endpoint) -> absl::Status {
    RDMAD_RETURN_IF_ERROR(endpoint.CheckRemote(remote));
    own = endpoint.status();
    if (own.local == remote) {
      return absl::InvalidArgumentError("the peer is this very endpoint; name another");
    }
    // RTR counts, since the peer may be connecting this endpoint at this moment.
    const bool same_peer = own.error.ok() && own.remote && own.remote->ToText() == remote.ToText();
    absl::Status unconnected = CheckUnconnected(own);
    if (unconnected.ok() || (same_peer && KeepsItsAddress(peer, own.local)))
      return absl::OkStatus();
    if (!request.replace()) return unconnected;
    RDMAD_RETURN_IF_ERROR(endpoint.Reset(own.generation));
    own = endpoint.status();
    return absl::OkStatus();
  }));
  return own;
}

}  // namespace

absl::Status ConnectToPeer(NamedEndpoint& endpoint, PeerDaemon& peer,
                           const v1::ConnectEndpointRequest& request) {
  v1::GetEndpointRequest get;
  get.set_name(request.peer().name());
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint before, peer.Get(get));
  RDMAD_ASSIGN_OR_RETURN(const EndpointStatus own, Prepare(endpoint, before, request));

  v1::ConnectEndpointRequest connect;
  connect.set_name(get.name());
  *connect.mutable_remote() = ToProto(own.local);
  connect.set_replace(request.replace());
  connect.set_generation(before.generation());
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint after, peer.Connect(connect));

  // The generation keeps a reply that comes after a reset from configuring anything.
  absl::Status connected = endpoint.With(own.generation, [&](Endpoint& self) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", after.local()));
    return self.Connect(remote, false, own.generation);
  });
  const bool peer_changed =
      before.state() == v1::Endpoint::INIT || before.generation() != after.generation();
  if (!connected.ok() && peer_changed) {
    v1::ResetEndpointRequest undo;
    undo.set_name(get.name());
    undo.set_generation(after.generation());
    peer.Reset(undo).IgnoreError();
  }
  return connected;
}

}  // namespace rdmad

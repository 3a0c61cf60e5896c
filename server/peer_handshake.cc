#include "server/peer_handshake.h"

#include "absl/strings/str_format.h"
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
                                       const v1::ConnectEndpointRequest& request, bool& was_reset) {
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", peer.local()));
  EndpointStatus own;
  RDMAD_RETURN_IF_ERROR(named.With(GenerationOf(request), [&](Endpoint& endpoint) -> absl::Status {
    RDMAD_RETURN_IF_ERROR(endpoint.CheckRemote(remote));
    own = endpoint.status();
    if (own.local == remote) {
      return absl::InvalidArgumentError("the peer is this very endpoint; name another");
    }
    if ((peer.transport() == v1::Endpoint::UC) !=
        (own.config.transport == TransportType::kUnreliable)) {
      return absl::FailedPreconditionError(
          "one endpoint is RC and the other UC; create both with the same transport");
    }
    // The top bit is the kind of membership.
    if (((peer.options().partition_key() ^ own.config.partition_key) & 0x7fff) != 0) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "options.partition_key is %#x here and %#x at the peer; create both in one partition",
          own.config.partition_key, peer.options().partition_key()));
    }
    // RTR counts, since the peer may be connecting this endpoint at this moment.
    const bool same_peer = own.error.ok() && own.remote && own.remote->ToText() == remote.ToText();
    absl::Status unconnected = CheckUnconnected(own);
    if (unconnected.ok() || (same_peer && KeepsItsAddress(peer, own.local)))
      return absl::OkStatus();
    if (!request.replace()) return unconnected;
    RDMAD_RETURN_IF_ERROR(endpoint.Reset(own.generation));
    was_reset = true;
    own = endpoint.status();
    return absl::OkStatus();
  }));
  return own;
}

// Resets the peer if a failed handshake has left it connected to `own`. Its Connect may have worked
// even if the reply was lost.
void Withdraw(PeerDaemon& peer, const v1::Endpoint& before, const Address& own) {
  if (before.remote().text() == own.ToText()) return;
  peer.Detach();
  v1::GetEndpointRequest get;
  get.set_name(before.name());
  const absl::StatusOr<v1::Endpoint> now = peer.Get(get);
  if (!now.ok() || now->remote().text() != own.ToText()) return;
  v1::ResetEndpointRequest reset;
  reset.set_name(before.name());
  reset.set_generation(now->generation());
  peer.Reset(reset).IgnoreError();
}

absl::Status ShakeHands(NamedEndpoint& endpoint, PeerDaemon& peer, const v1::Endpoint& before,
                        const EndpointStatus& own, bool replace) {
  v1::ConnectEndpointRequest connect;
  connect.set_name(before.name());
  *connect.mutable_remote() = ToProto(own.local);
  connect.set_replace(replace);
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint after, peer.Connect(connect));
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", after.local()));
  // The generation keeps a reply that comes after a reset from configuring anything.
  return endpoint.With({},
                       [&](Endpoint& self) { return self.Connect(remote, false, own.generation); });
}

}  // namespace

absl::Status ConnectToPeer(NamedEndpoint& endpoint, PeerDaemon& peer,
                           const v1::ConnectEndpointRequest& request) {
  v1::GetEndpointRequest get;
  get.set_name(request.peer().name());
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint before, peer.Get(get));
  bool was_reset = false;
  RDMAD_ASSIGN_OR_RETURN(const EndpointStatus own, Prepare(endpoint, before, request, was_reset));

  absl::Status shaken = ShakeHands(endpoint, peer, before, own, request.replace());
  if (shaken.ok()) return shaken;
  // The peer may have dialled this endpoint meanwhile, and that connection is as good.
  const absl::StatusOr<v1::Endpoint> now = endpoint.Describe(own.generation);
  if (!now.ok() || !now->has_remote()) Withdraw(peer, before, own.local);
  return was_reset ? WithContext("the endpoint was reset for replace, and then", shaken) : shaken;
}

}  // namespace rdmad

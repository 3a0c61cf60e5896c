// The side of a handshake that calls. No lock is held during a call to the peer, so two daemons may
// do this to each other at once.
#pragma once

#include "server/endpoints/named_endpoint.h"
#include "server/links/peer_daemon.h"

namespace rdmad {

// An endpoint and the one that it dials.
struct Dialling {
  std::shared_ptr<PeerDaemon> daemon;
  std::string peer_name;
  // As in ConnectPeerRequest.
  bool first = true;
  bool replace = false;
  // Whether to wait rather than let the peer settle on the soft engine.
  bool wants_device = false;
};

// Whether each is connected to the other's present generation, and neither has failed.
bool ArePaired(const ConnectionState& own, const v1::PeerEndpoint& peer);

// Connects the two. `own` was read before `peer` was asked for, and its era follows if the
// handshake ends the endpoint's link. If either has changed since, it fails with ABORTED, and may
// be tried again. It does not leave the peer connected alone, if it can help that.
absl::Status ShakeHands(NamedEndpoint& endpoint, const Dialling& dialling, ConnectionState& own,
                        const v1::PeerEndpoint& peer);

// Tells the peer that the endpoint has left the connection that it had at `generation`.
void HangUp(const Dialling& dialling, Generation generation);

// Whether the endpoint's link, given up or not, is to this peer.
bool IsLinkedTo(const ConnectionState& own, const Dialling& dialling);

}  // namespace rdmad

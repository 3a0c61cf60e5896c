// The side of a handshake that is called. docs/links.md has the rules.
#pragma once

#include "rdmad/v1/peer.pb.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {

absl::StatusOr<v1::PeerEndpoint> AnswerGet(NamedEndpoint& endpoint);
absl::StatusOr<v1::PeerEndpoint> AnswerConnect(NamedEndpoint& endpoint,
                                               const v1::ConnectPeerRequest& request);
absl::Status AnswerDisconnect(NamedEndpoint& endpoint, const v1::DisconnectPeerRequest& request);

}  // namespace rdmad

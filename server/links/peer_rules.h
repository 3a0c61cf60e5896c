// What both sides of a handshake say and check.
#pragma once

#include "rdmad/v1/peer.pb.h"
#include "server/endpoints/named_endpoint.h"

namespace rdmad {

v1::PeerEndpoint ToPeer(const std::string& name, const ConnectionState& now);

// With `address`, which comes from `endpoint`.
Partner PartnerOf(const v1::PeerEndpoint& endpoint, const Address& address);

// Whether the two could work together at all.
absl::Status CheckCompatible(const ConnectionState& own, const v1::PeerEndpoint& other);

// Whether `error`, an endpoint's, is one that a new connection would not cure.
bool IsLasting(const absl::Status& error);

// For a step that depends on the host's ports, addresses and routes, which may come right by
// themselves: its refusal becomes one that does not last.
absl::Status MayPass(const absl::Status& step);

}  // namespace rdmad

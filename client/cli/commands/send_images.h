#pragma once

#include "client/cli/emulators/pattern_sources.h"
#include "client/cli/emulators/peer.h"

namespace rdmad::cli {

// Sends images as `described` has them, to `target`: as its RDMA peer, or to its destinations.
absl::Status SendImages(const Session& session, const v1::CreateEndpointRequest& described,
                        const PatternPlan& plan, const PeerFlags& peer, const v1::Endpoint& target);

}  // namespace rdmad::cli

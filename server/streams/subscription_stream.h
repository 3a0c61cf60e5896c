#pragma once

#include <memory>
#include <string>

#include "rdmad/v1/data.pb.h"
#include "server/connections/access.h"
#include "server/endpoints/endpoint_registry.h"
#include "server/runtime/stream_pump.h"
#include "server/streams/ring_listener.h"

namespace rdmad {

// The daemon's side of a Subscribe stream. It attaches at the first request. A
// lossless reader is refused with `may_hold`, unless that is OK.
std::unique_ptr<DialogueSource<v1::SubscribeRequest, v1::SubscribeResponse>> OpenSubscription(
    EndpointRegistry& registry, Identity client, absl::Status may_hold, StreamPump& pump,
    RingListener& rings);

}  // namespace rdmad

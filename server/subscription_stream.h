#pragma once

#include <memory>
#include <string>

#include "rdmad/v1/data.pb.h"
#include "server/endpoint_registry.h"
#include "server/stream_pump.h"

namespace rdmad {

// The daemon's side of a Subscribe stream. It attaches when it hears the first request.
std::unique_ptr<DialogueSource<v1::SubscribeRequest, v1::SubscribeResponse>> OpenSubscription(
    EndpointRegistry& registry, std::string client, StreamPump& pump);

}  // namespace rdmad

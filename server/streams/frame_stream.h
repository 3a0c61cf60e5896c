#pragma once

#include <memory>

#include "rdmad/v1/data.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

// The source of a WatchFrames stream, attached at the end of the endpoint's frame log.
absl::StatusOr<std::unique_ptr<StreamSource<v1::FrameBatch>>> OpenFrameStream(
    NamedEndpoint& endpoint, const v1::WatchFramesRequest& request, std::string client,
    StreamPump& pump);

}  // namespace rdmad

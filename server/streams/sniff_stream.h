#pragma once

#include <memory>

#include "rdmad/v1/data.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/runtime/stream_pump.h"

namespace rdmad {

absl::StatusOr<std::unique_ptr<StreamSource<v1::SniffResponse>>> OpenSniffStream(
    std::shared_ptr<NamedEndpoint> endpoint, StreamPump& pump);

}  // namespace rdmad

#pragma once

#include <memory>

#include "dataplane/engine/engine.h"
#include "dataplane/soft/multiplexer.h"
#include "dataplane/soft/udp_socket.h"

namespace rdmad::soft {

// A new member of `multiplexer` behind the engine seam. Its control methods hop to `worker`.
absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(const UdpSocket& socket,
                                                           Multiplexer& multiplexer,
                                                           WorkerContext& worker,
                                                           const QueuePairConfig& config);

}  // namespace rdmad::soft

#pragma once

#include <memory>

#include "dataplane/engines/engine.h"
#include "dataplane/engines/soft/multiplexer.h"
#include "dataplane/engines/soft/udp_socket.h"

namespace rdmad::soft {

// A new member of `multiplexer` behind the engine seam. Its control methods hop to `worker`.
absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(const UdpSocket& socket,
                                                           Multiplexer& multiplexer,
                                                           WorkerContext& worker,
                                                           const QueuePairConfig& config);

}  // namespace rdmad::soft

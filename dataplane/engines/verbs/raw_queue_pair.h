// The verbs engine's way to plain UDP: a raw-packet queue pair, with a flow rule for each
// destination. Its receives get whole Ethernet frames.
#pragma once

#include <memory>

#include "dataplane/engines/engine.h"
#include "dataplane/engines/verbs/completion_queues.h"
#include "dataplane/engines/verbs/event_monitor.h"
#include "dataplane/engines/verbs/handles.h"

namespace rdmad::verbs {

absl::StatusOr<std::unique_ptr<QueuePair>> CreateRawQueuePair(ibv_pd* domain,
                                                              CompletionQueues& completion_queues,
                                                              EventMonitor& events,
                                                              const QueuePairConfig& config);

// Null, with errno set, if it is refused.
QueuePairHandle CreateRawHandle(ibv_pd* domain, ibv_cq* queue, uint32_t receive_depth);
absl::Status ExplainRawRefusal(int error, uint32_t receive_depth);

}  // namespace rdmad::verbs

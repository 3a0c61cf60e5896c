// Reading one completion queue, in either of the two ways that libibverbs has.
#pragma once

#include <infiniband/verbs.h>

#include <span>

#include "dataplane/engines/work.h"

namespace rdmad::verbs {

// Both return how much of `out`, which has at most kBatchSize entries, they have filled. A queue
// that cannot be polled also raises an asynchronous event, which fails its queue pairs.
size_t PollPlain(ibv_cq* queue, std::span<Completion> out);
// For a queue that CreateTimedQueue has made. The `time_ns` of a receive is in the device's ticks.
size_t PollTimed(ibv_cq_ex* queue, std::span<Completion> out);

// A queue whose completions carry the device's counter. Null, with errno set, if the device cannot
// make one.
ibv_cq* CreateTimedQueue(ibv_context* context, uint32_t capacity, ibv_comp_channel* channel);

}  // namespace rdmad::verbs

// What every kind of queue pair on a device does alike.
#pragma once

#include <span>
#include <string_view>

#include "dataplane/engines/verbs/transitions.h"

namespace rdmad::verbs {

// Returns an errno value.
int TryToApply(ibv_qp* queue_pair, Transition step);
absl::Status Apply(ibv_qp* queue_pair, const Transition& step, std::string_view state);

// The device leaves the first `lead_bytes` of each buffer alone.
absl::Status PostReceiveChain(ibv_qp* queue_pair, std::span<const ReceiveRequest> requests,
                              uint32_t lead_bytes);
// Moves it to the error state, and explains.
absl::Status FailPost(ibv_qp* queue_pair, int error, std::string_view what);

// OK unless `event` tells that the queue pair, its completion queue or its device has failed.
// `cure` is for the first.
absl::Status FatalFailure(const ibv_async_event& event, ibv_qp* queue_pair, std::string_view device,
                          std::string_view cure);

}  // namespace rdmad::verbs

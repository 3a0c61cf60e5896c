#pragma once

#include "absl/status/status.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/engine/silent_peer.h"
#include "dataplane/engine/work.h"

namespace rdmad {

// What a failed completion of the endpoint with this normalized `config` means, and what to do.
absl::Status ExplainCompletion(const Completion& completion, const EndpointConfig& config);

// Whether an endpoint's error is that a message did not fit its slot.
bool IsOversizedError(const absl::Status& error);

// Whether a failed receive is a message that did not fit its slot.
bool IsOversizedMessage(const Completion& completion);

}  // namespace rdmad

#pragma once

#include "absl/status/status.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/engines/work.h"

namespace rdmad {

// What a failed completion of the endpoint with this `config` means, and what to do.
absl::Status ExplainCompletion(const Completion& completion, const EndpointConfig& config,
                               uint64_t slot_bytes);

// Whether a failed receive is a message that did not fit its slot.
bool IsOversizedMessage(const Completion& completion);

}  // namespace rdmad

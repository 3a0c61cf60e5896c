#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/message.h"

namespace rdmad {

// The messages that carry out `whole`, a WRITE or READ of any length, at `remote_offset` in the
// peer's region. Only the last has the immediate.
absl::StatusOr<std::vector<Message>> PlanOneSided(const EndpointStatus& status, Message whole,
                                                  uint64_t remote_offset);

}  // namespace rdmad

#pragma once

#include <chrono>
#include <cstdint>

#include "absl/status/status.h"

namespace rdmad {

// The error of a queue pair whose peer has not acknowledged a send.
absl::Status SilentPeerError(uint32_t retry_count, std::chrono::nanoseconds ack_timeout);
bool IsSilentPeerError(const absl::Status& error);

}  // namespace rdmad

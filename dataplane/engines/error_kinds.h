// The errors of a queue pair that IsOversizedError and IsSilentPeerError tell from the rest.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace rdmad {

absl::Status OversizedError(const std::string& message);
absl::Status SilentPeerError(uint32_t retry_count, uint8_t ack_timeout_code);

}  // namespace rdmad

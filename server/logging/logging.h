#pragma once

#include "rdmad/v1/config.pb.h"

namespace rdmad {

// Sends the daemon's log, gRPC's and Protocol Buffers' to standard error. Call it once, at the
// start.
void StartLogging(const v1::Config::Log& settings);
// Writes what is still waiting. The libraries' later messages are dropped.
// Returns false if standard error has not taken the last lines in time. A thread is then stuck, so
// the process must end without running destructors.
[[nodiscard]] bool StopLogging();

}  // namespace rdmad

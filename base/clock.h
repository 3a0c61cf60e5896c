#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <span>

namespace rdmad {

using Clock = std::chrono::steady_clock;

// The time of day, in nanoseconds since the Unix epoch.
inline int64_t UnixNanos() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Sleeps until a descriptor is ready, a signal comes, or it is `until`, which may be max().
void PollUntil(std::span<pollfd> descriptors, Clock::time_point until);

}  // namespace rdmad

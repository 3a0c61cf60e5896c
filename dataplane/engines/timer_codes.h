#pragma once

#include <chrono>
#include <cstdint>

namespace rdmad {

// The transport encodes two waits in five bits each. People give durations; each `...Code` function
// returns the code of the shortest wait that is at least as long, or of the longest that there is.

// How long a responder with no receive posted asks the requester to wait.
std::chrono::nanoseconds RnrTimer(uint8_t code);
uint8_t RnrTimerCode(std::chrono::nanoseconds at_least);
inline constexpr std::chrono::nanoseconds kLongestRnrTimer = std::chrono::microseconds(655'360);

// How long a requester waits for an acknowledgement. Code 0, which means for ever, is never chosen.
constexpr std::chrono::nanoseconds AckTimeout(uint8_t code) {
  return std::chrono::nanoseconds(int64_t{4096} << code);
}
uint8_t AckTimeoutCode(std::chrono::nanoseconds at_least);
inline constexpr std::chrono::nanoseconds kLongestAckTimeout = AckTimeout(31);

}  // namespace rdmad

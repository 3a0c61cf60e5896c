#include "client/cli/frame_tally.h"

#include "client/pattern.h"

namespace rdmad::cli {

void FrameTally::Add(const FrameInfo& frame, std::span<const std::byte> payload, bool verify) {
  last_time_ns = frame.receive_time_ns;
  if (frames++ == 0) first_time_ns = last_time_ns;
  bytes += frame.length;
  if (verify && !(frame.immediate && payload.size() == frame.length &&
                  MatchesPattern(*frame.immediate, payload))) {
    ++wrong;
  }
}

}  // namespace rdmad::cli

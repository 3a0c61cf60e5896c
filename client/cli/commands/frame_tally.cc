#include "client/cli/commands/frame_tally.h"

#include "client/cli/emulators/pattern.h"

namespace rdmad::cli {
namespace {

bool HasPattern(const FrameInfo& frame, std::span<const std::byte> payload) {
  if (!frame.immediate || payload.size() != frame.length) return false;
  if (frame.metadata == nullptr) return MatchesPattern(*frame.immediate, payload);
  const uint64_t written = frame.metadata->written_bytes();
  return written <= payload.size() &&
         MatchesPattern(PagePatternKey(frame.metadata->frame_number()), payload.first(written));
}

}  // namespace

void FrameTally::Add(const FrameInfo& frame, std::span<const std::byte> payload, bool verify) {
  last_time_ns = frame.receive_time_ns;
  if (frames++ == 0) first_time_ns = last_time_ns;
  bytes += frame.length;
  damaged += frame.integrity == v1::Frame::DAMAGED;
  wrong += verify && !HasPattern(frame, payload);
}

}  // namespace rdmad::cli

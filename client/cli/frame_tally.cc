#include "client/cli/frame_tally.h"

#include <google/protobuf/util/time_util.h>

#include "client/pattern.h"

namespace rdmad::cli {
namespace {

bool IsPatternFrame(const v1::Frame& frame) {
  return frame.has_immediate() && frame.payload().size() == frame.length_bytes() &&
         MatchesPattern(frame.immediate(), std::as_bytes(std::span(frame.payload())));
}

}  // namespace

void FrameTally::Add(const v1::FrameBatch& batch, bool verify) {
  missed += batch.missed_count();
  for (const v1::Frame& frame : batch.frames()) {
    last_time_ns = google::protobuf::util::TimeUtil::TimestampToNanoseconds(frame.receive_time());
    if (frames++ == 0) first_time_ns = last_time_ns;
    bytes += frame.length_bytes();
    if (verify && !IsPatternFrame(frame)) ++wrong;
  }
}

}  // namespace rdmad::cli

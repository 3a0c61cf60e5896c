#include "client/cli/frame_tally.h"

#include "client/pattern.h"
#include "dataplane/testing/matchers.h"

namespace rdmad::cli {
namespace {

v1::Frame PatternFrame(uint64_t number, size_t length) {
  v1::Frame frame;
  frame.set_immediate(PatternImmediate(number, 3));
  frame.set_length_bytes(length);
  frame.mutable_payload()->resize(length);
  FillPattern(frame.immediate(), std::as_writable_bytes(std::span(*frame.mutable_payload())));
  return frame;
}

bool IsWrong(const v1::Frame& frame) {
  v1::FrameBatch batch;
  *batch.add_frames() = frame;
  FrameTally tally;
  tally.Add(batch, /*verify=*/true);
  return tally.wrong == 1;
}

TEST(FrameTally, CatchesAChangeToAnyByteAtAnyLength) {
  for (size_t length = 0; length <= 17; ++length) {
    EXPECT_FALSE(IsWrong(PatternFrame(5, length)));
    for (size_t i = 0; i < length; ++i) {
      v1::Frame frame = PatternFrame(5, length);
      (*frame.mutable_payload())[i] ^= 1;
      EXPECT_TRUE(IsWrong(frame)) << i << " of " << length;
    }
  }
}

TEST(FrameTally, CatchesAnotherFramesBytesAndACutPayload) {
  v1::Frame swapped = PatternFrame(5, 64);
  swapped.set_payload(PatternFrame(6, 64).payload());
  EXPECT_TRUE(IsWrong(swapped));

  v1::Frame cut = PatternFrame(5, 64);
  cut.mutable_payload()->resize(32);
  EXPECT_TRUE(IsWrong(cut));

  v1::Frame bare = PatternFrame(0, 64);
  bare.clear_immediate();
  EXPECT_TRUE(IsWrong(bare));
}

}  // namespace
}  // namespace rdmad::cli

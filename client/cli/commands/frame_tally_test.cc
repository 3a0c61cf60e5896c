#include "client/cli/commands/frame_tally.h"

#include "client/cli/emulators/pattern.h"
#include "tests/matchers/matchers.h"

namespace rdmad::cli {
namespace {

struct TestFrame {
  FrameInfo info;
  std::vector<std::byte> payload;
};

TestFrame PatternFrame(uint64_t number, uint32_t length) {
  TestFrame frame{{.length = length, .immediate = PatternImmediate(number, 3)},
                  std::vector<std::byte>(length)};
  FillPattern(*frame.info.immediate, frame.payload);
  return frame;
}

bool IsWrong(const TestFrame& frame) {
  FrameTally tally;
  tally.Add(frame.info, frame.payload, /*verify=*/true);
  return tally.wrong == 1;
}

TEST(FrameTally, CatchesAChangeToAnyByteAtAnyLength) {
  for (uint32_t length = 0; length <= 17; ++length) {
    EXPECT_FALSE(IsWrong(PatternFrame(5, length)));
    for (size_t i = 0; i < length; ++i) {
      TestFrame frame = PatternFrame(5, length);
      frame.payload[i] ^= std::byte{1};
      EXPECT_TRUE(IsWrong(frame)) << i << " of " << length;
    }
  }
}

TEST(FrameTally, CatchesAnotherFramesBytesAndACutPayload) {
  TestFrame swapped = PatternFrame(5, 64);
  swapped.payload = PatternFrame(6, 64).payload;
  EXPECT_TRUE(IsWrong(swapped));

  TestFrame cut = PatternFrame(5, 64);
  cut.payload.resize(32);
  EXPECT_TRUE(IsWrong(cut));

  TestFrame bare = PatternFrame(0, 64);
  bare.info.immediate.reset();
  EXPECT_TRUE(IsWrong(bare));
}

}  // namespace
}  // namespace rdmad::cli

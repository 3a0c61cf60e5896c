#include "dataplane/engines/timer_codes.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

using std::chrono::microseconds;

TEST(TimerCodes, RnrCodesFollowTheTransportsTable) {
  const std::vector<int> table_us = {655360, 10,    20,    30,     40,     60,     80,     120,
                                     160,    240,   320,   480,    640,    960,    1280,   1920,
                                     2560,   3840,  5120,  7680,   10240,  15360,  20480,  30720,
                                     40960,  61440, 81920, 122880, 163840, 245760, 327680, 491520};
  for (uint8_t code = 0; code < 32; ++code) {
    EXPECT_EQ(RnrTimer(code), microseconds(table_us[code]));
    EXPECT_EQ(RnrTimerCode(microseconds(table_us[code])), code);
    EXPECT_EQ(RnrTimerCode(microseconds(table_us[code] - 1)), code);
  }
}

TEST(TimerCodes, AnAckTimeoutIsRoundedUpAndNeverForEver) {
  EXPECT_EQ(AckTimeoutCode(std::chrono::milliseconds(67)), 14);
  EXPECT_EQ(AckTimeoutCode(std::chrono::milliseconds(68)), 15);
  EXPECT_EQ(AckTimeoutCode(microseconds(1)), 1);
  EXPECT_EQ(AckTimeoutCode(std::chrono::hours(100)), 31);
}

}  // namespace
}  // namespace rdmad

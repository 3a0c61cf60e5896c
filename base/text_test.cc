#include "base/text.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(Text, ReadsNumbersInDecimalAndHex) {
  EXPECT_EQ(Need(ParseNumber("010")), 10);
  EXPECT_EQ(Need(ParseNumber(" 0XfF ")), 255);
  EXPECT_EQ(Need(ParseNumber("18446744073709551615")), UINT64_MAX);
  for (const char* bad : {"", "-1", "+1", "0x", "1.5", "1e3", "4KiB", "18446744073709551616"}) {
    EXPECT_THAT(ParseNumber(bad), IsInvalid("not a whole number")) << bad;
  }
}

TEST(Text, ReadsSizesWithUnits) {
  EXPECT_EQ(Need(ParseBytes("0x1000")), 4096);
  EXPECT_EQ(Need(ParseBytes("4KiB")), 4096);
  EXPECT_EQ(Need(ParseBytes("4 mib")), 4 << 20);
  EXPECT_EQ(Need(ParseBytes("2MB")), 2'000'000);
  EXPECT_EQ(Need(ParseBytes("8KB")), 8000);
  EXPECT_EQ(Need(ParseBytes("1.5MiB")), 3 << 19);
  EXPECT_EQ(Need(ParseBytes("0.001 kB")), 1);
  EXPECT_THAT(ParseBytes("8k"),
              IsInvalid("8KiB, in units of 1024 bytes, or 8KB, in units of 1000"));
  EXPECT_THAT(ParseBytes("1.5 G"), IsInvalid("1.5GiB"));
  for (const char* bad : {"KiB", "0.3KiB", "9.000", "1,5MiB", "0x1.8KiB", "-4KiB", "16777216TiB",
                          "1.00000000000000000001TB"}) {
    EXPECT_THAT(ParseBytes(bad), IsInvalid("not a size")) << bad;
  }
}

TEST(Text, ReadsDurations) {
  EXPECT_EQ(Need(ParseDuration("0.64ms")), std::chrono::microseconds(640));
  for (const char* bad : {"", "5", "-1s", "soon"}) {
    EXPECT_THAT(ParseDuration(bad), IsInvalid("not a duration")) << bad;
  }
}

TEST(Text, WritesSizes) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(1536 << 20), "1.5 GiB");
}

TEST(Text, KeepsOutsideTextHarmless) {
  EXPECT_EQ(Quote("a\"\n\x1b[2J"), R"("a\"\n\x1b[2J")");
  EXPECT_LT(Quote(std::string(1 << 20, 'x')).size(), 500);
  EXPECT_EQ(Printable("\"a\"\r\x9b"), R"("a"\x0d\x9b)");
}

}  // namespace
}  // namespace rdmad

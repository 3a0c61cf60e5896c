#include "base/bit_field.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(BitField, ReadsAndWritesItsOwnBitsAlone) {
  EXPECT_EQ(BitField(31, 0).Extract(0xdeadbeef), 0xdeadbeef);
  EXPECT_EQ(BitField(31, 31).Extract(0x80000000), 1);
  EXPECT_EQ(BitField(11, 4).Insert(0x1234, 0xffffffff), 0xfffff34f);
  EXPECT_EQ(BitField().Insert(5, 7), 7);
}

TEST(BitField, ParsesWhatItPrints) {
  for (const char* text : {"31:0", "7:0", "12:12", "none"}) {
    EXPECT_EQ(Need(BitField::Parse(text)).ToString(), text);
  }
  for (const char* text : {"", "7", "0:7", "32:0", "7:-1", "7:0:0", "a:b"}) {
    EXPECT_THAT(BitField::Parse(text), IsInvalid("like 31:8")) << text;
  }
}

}  // namespace
}  // namespace rdmad

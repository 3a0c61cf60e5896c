#include "dataplane/framing/gap_counter.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

using ::testing::ElementsAre;

// Gaps, missing values and steps back.
std::vector<uint64_t> CountsOf(uint64_t modulus, std::initializer_list<uint64_t> values) {
  GapCounter counter(modulus);
  for (const uint64_t value : values) counter.Note(value);
  return {counter.counts().gaps, counter.counts().missing, counter.counts().backward_steps};
}

TEST(GapCounter, StartsAnywhereAndWrapsAtTheModulus) {
  EXPECT_THAT(CountsOf(1000, {998, 999, 0, 1}), ElementsAre(0, 0, 0));
  EXPECT_THAT(CountsOf(1000, {997, 1, 2, 5}), ElementsAre(2, 5, 0));
  EXPECT_THAT(CountsOf(uint64_t{1} << 32, {UINT32_MAX - 1, 0}), ElementsAre(1, 1, 0));
}

TEST(GapCounter, CountsAStragglerOrARepeatOnce) {
  EXPECT_THAT(CountsOf(1000, {5, 7, 6, 8}), ElementsAre(1, 1, 1));
  EXPECT_THAT(CountsOf(1000, {5, 8, 6, 7, 9}), ElementsAre(1, 2, 1));
  EXPECT_THAT(CountsOf(1000, {5, 5, 6, 7}), ElementsAre(0, 0, 1));
}

TEST(GapCounter, FollowsAFreshStartAndItsGaps) {
  EXPECT_THAT(CountsOf(1 << 24, {998, 999, 0, 1, 4, 5}), ElementsAre(1, 2, 1));
  EXPECT_THAT(CountsOf(1 << 24, {0, 1, 2, 0, 1, 2, 0, 1, 2, 0}), ElementsAre(0, 0, 3));
}

}  // namespace
}  // namespace rdmad

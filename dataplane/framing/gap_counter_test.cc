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

TEST(GapCounter, GoesOnAcrossABreakUnlessTheSenderStartsAgain) {
  GapCounter counter(1000);
  const auto after_break = [&](uint64_t value) {
    counter.Break();
    const GapCounter::Step step = counter.Note(value);
    return std::pair(step.untold, step.is_restart);
  };
  counter.Note(900);
  EXPECT_EQ(after_break(905), std::pair(4UL, false));
  EXPECT_EQ(after_break(0), std::pair(0UL, true));
  counter.Excuse(3);
  EXPECT_EQ(after_break(9), std::pair(5UL, false));
  EXPECT_EQ(after_break(4), std::pair(0UL, true));
  EXPECT_EQ(counter.counts().missing, 12);
}

TEST(GapCounter, AnExcuseDoesNotOutlastTheNextFrameOfASenderThatHasRestarted) {
  GapCounter counter(1 << 20);
  for (const uint64_t value : {1000, 0, 1}) counter.Note(value);
  counter.Excuse(5);
  counter.Note(2);
  EXPECT_EQ(counter.Note(8).untold, 5);
}

}  // namespace
}  // namespace rdmad

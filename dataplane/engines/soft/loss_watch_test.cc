#include "dataplane/engines/soft/loss_watch.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "tests/matchers/matchers.h"

namespace rdmad::soft {
namespace {

Integrity VerdictOf(std::initializer_list<int64_t> psns) {
  LossWatch watch;
  for (const int64_t psn : psns) watch.Note(Psn() + psn);
  return watch.Verdict();
}

TEST(LossWatch, TellsLossFromDelayAndDoubt) {
  EXPECT_EQ(VerdictOf({0, 1, 2}), Integrity::kVerified);
  EXPECT_EQ(VerdictOf({0, 2, 1, 1, 3}), Integrity::kVerified);
  EXPECT_EQ(VerdictOf({0, 2, 2, 3}), Integrity::kDamaged);
  EXPECT_EQ(VerdictOf({0, 500, 499, 501}), Integrity::kDamaged);
  EXPECT_EQ(VerdictOf({7, 8}), Integrity::kUnknown);
  EXPECT_EQ(VerdictOf({0, 1, -500, -499}), Integrity::kUnknown);
}

TEST(LossWatch, NeverVouchesForAFrameThatLacksAPacket) {
  constexpr int64_t kFramePackets = 8;
  std::map<Integrity, int> verdicts;
  for (uint32_t seed = 0; seed < Count(200, 20'000); ++seed) {
    std::mt19937 random(seed);
    std::vector<int64_t> arrivals = {0};
    for (int64_t number = 1; number < 20 * kFramePackets; ++number) {
      if (random() % 30 == 0) continue;
      arrivals.insert(arrivals.end(), random() % 30 == 0 ? 2 : 1, number);
      if (random() % 30 == 0)
        std::swap(arrivals.back(), arrivals[1 + random() % (arrivals.size() - 1)]);
    }
    const Psn first = Psn() + -50;
    LossWatch watch(first);
    std::set<int64_t> seen;
    for (const int64_t number : arrivals) {
      seen.insert(number);
      watch.Note(first + number);
      if (number % kFramePackets != kFramePackets - 1) continue;
      const auto present =
          std::distance(seen.upper_bound(number - kFramePackets), seen.upper_bound(number));
      ASSERT_TRUE(watch.Verdict() != Integrity::kVerified || present == kFramePackets)
          << "seed " << seed;
      ++verdicts[watch.Verdict()];
      if (!watch.late()) watch.EndFrame();
    }
  }
  EXPECT_EQ(verdicts.size(), 3);
}

}  // namespace
}  // namespace rdmad::soft

#include "base/quota.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(Quota, RefusesWhatWouldPassTheLimitUntilAShareIsGivenBack) {
  Quota quota(10);
  std::optional<Quota::Share> first = quota.Take(7);
  EXPECT_FALSE(quota.Take(4));
  EXPECT_FALSE(quota.Take(UINT64_MAX));
  const std::optional<Quota::Share> second = quota.Take(3);
  EXPECT_EQ(quota.used(), 10);

  Quota::Share moved = *std::exchange(first, std::nullopt);
  EXPECT_EQ(quota.used(), 10);
  moved = {};
  EXPECT_EQ(quota.used(), 3);
}

}  // namespace
}  // namespace rdmad

#include "server/links/back_off.h"

#include <set>

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(BackOff, DoublesUpToItsCapWithJitter) {
  BackOff back_off;
  std::set<std::chrono::microseconds> at_cap;
  auto whole = BackOff::kFirst;
  for (int i = 0; i < 100; ++i, whole = std::min(2 * whole, BackOff::kLongest)) {
    const std::chrono::microseconds pause = back_off.Next();
    EXPECT_TRUE(pause >= whole / 2 && pause <= whole) << i;
    if (whole == BackOff::kLongest) at_cap.insert(pause);
  }
  EXPECT_GT(at_cap.size(), 10);
}

TEST(FaultCount, ForgetsFaultsThatAreFarApart) {
  FaultCount faults;
  Clock::time_point now = Clock::now();
  for (int i = 0; i < 10; ++i)
    EXPECT_FALSE(faults.AreTooManyWith(now += 2 * FaultCount::kForgottenAfter));
  EXPECT_FALSE(faults.AreTooManyWith(now));
  EXPECT_TRUE(faults.AreTooManyWith(now));
}

}  // namespace
}  // namespace rdmad

#include "dataplane/engines/verbs/silence_watch.h"

#include <functional>

#include "tests/matchers/matchers.h"

namespace rdmad::verbs {
namespace {

// In how many periods it gives up, if each brings a retry and `change`.
std::optional<int> PeriodsUntilSilent(const std::function<void(SilenceWatch::Sample&)>& change) {
  SilenceWatch watch({.ack_timeout_code = 16, .retry_count = 6});
  SilenceWatch::Sample sample;
  for (int period = 0; period < 100; ++period, ++sample.port.retries) {
    if (watch.IsSilent(sample)) return period;
    change(sample);
  }
  return std::nullopt;
}

TEST(SilenceWatch, GivesUpAfterAllTriesUnlessThePeerShowsLife) {
  EXPECT_EQ(PeriodsUntilSilent([](auto&) {}), 8);
  // New sends go out until the window is full.
  EXPECT_EQ(PeriodsUntilSilent([](auto& now) { now.next_psn = now.next_psn + 1; }), 8);
  EXPECT_FALSE(PeriodsUntilSilent([](auto& now) { now.next_psn = now.next_psn + 64; }));
  EXPECT_FALSE(PeriodsUntilSilent([](auto& now) { ++now.completions; }));
  EXPECT_FALSE(PeriodsUntilSilent([](auto& now) { ++now.port.rnr_naks; }));
  // The device has nothing to repeat, and the worker is late.
  EXPECT_FALSE(PeriodsUntilSilent([](auto& now) { --now.port.retries; }));
}

}  // namespace
}  // namespace rdmad::verbs

#include "dataplane/worker/load_meter.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(LoadMeter, AddsUpTheWorkIncludingWhatIsUnderWay) {
  using std::chrono::seconds;
  const auto at = [](int second) { return Clock::time_point(seconds(second)); };
  LoadMeter meter;
  EXPECT_EQ(meter.Total(at(5)), seconds(0));
  meter.BeginWork(at(10));
  meter.EndWork(at(12));
  EXPECT_EQ(meter.Total(at(19)), seconds(2));
  meter.BeginWork(at(20));
  EXPECT_EQ(meter.Total(at(25)), seconds(7));
  meter.EndWork(at(24));
  EXPECT_EQ(meter.Total(at(30)), seconds(7));
}

}  // namespace
}  // namespace rdmad

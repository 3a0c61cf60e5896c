#include "client/cli/output/top_table.h"

#include "tests/matchers/matchers.h"

namespace rdmad::cli {
namespace {

TEST(TopTable, ShowsRatesTheBusiestFirstAndFitsTheScreen) {
  v1::ListEndpointsResponse list;
  for (const char* name : {"idle", "cam", "more", "most"}) {
    v1::Endpoint& endpoint = *list.add_endpoints();
    endpoint.set_id(list.endpoints_size());
    endpoint.set_name(name);
    endpoint.set_state(v1::Endpoint::RTS);
    endpoint.set_slot_count(4);
  }
  list.mutable_endpoints(0)->set_error("a\x1b[2J");
  TopTable table;
  Clock::time_point now;
  for (const int frames : {0, 0, 1000, 8000}) {
    list.mutable_endpoints(1)->mutable_stats()->set_frame_count(frames);
    list.mutable_endpoints(1)->mutable_stats()->set_byte_count(frames * uint64_t{1000});
    table.Update(list, now += std::chrono::seconds(2));
  }
  EXPECT_THAT(
      table.Lines({.columns = 80, .rows = 5, .has_utf8 = true}),
      ::testing::ElementsAre("NAME  STATE  FRAMES/S  IN BIT/S  OUT BIT/S  DROPS/S  FREE  HISTORY",
                             "cam   RTS    3.5k      28M       0          0        100%  ▁▂█",
                             "idle  RTS    0         0         0          0        100%  ▁▁▁",
                             "and 2 more", "idle: a\\x1b[2J"));
  EXPECT_THAT(table.Lines({.columns = 61, .rows = 9})[1], ::testing::EndsWith("100%  .#"));
  EXPECT_THAT(table.Lines({.columns = 3, .rows = 1}), ::testing::ElementsAre("NAM"));
}

}  // namespace
}  // namespace rdmad::cli

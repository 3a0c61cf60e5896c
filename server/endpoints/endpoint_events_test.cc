#include "server/endpoints/endpoint_events.h"

#include <future>

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

TEST(EndpointEvents, CutsOffAWatcherThatFallsFarBehindAndSaysSo) {
  EndpointEvents events;
  const auto pump = Need(StreamPump::Start());
  auto watcher = events.Watch("");
  v1::WatchEndpointsResponse response;
  pump->Post([&] { EXPECT_OK(watcher->Next(response)); });
  for (uint64_t i = 1; i <= 2 * EndpointEvents::kLongestBacklog; ++i) {
    events.Publish(*pump, "cam", {.generation = i});
  }

  uint64_t seen = 0;
  std::promise<absl::Status> end;
  pump->Post([&] {
    absl::StatusOr<StreamStep> more;
    while ((more = watcher->Next(response)).ok() && *more == StreamStep::kWrite) {
      for (const v1::Endpoint& endpoint : response.endpoints())
        EXPECT_EQ(endpoint.generation(), ++seen);
      response.Clear();
    }
    watcher.reset();
    end.set_value(more.status());
  });
  EXPECT_THAT(end.get_future().get(), Fails(absl::StatusCode::kResourceExhausted, "watch again"));
  EXPECT_EQ(seen, EndpointEvents::kLongestBacklog + 1);
}

}  // namespace
}  // namespace rdmad

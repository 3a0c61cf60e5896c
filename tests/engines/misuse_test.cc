// What a program that uses the library can get wrong, and the daemon cannot.
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using Misuse = EngineTest;
INSTANTIATE_FOR_ENGINES(Misuse);

auto IsRefused(const char* words) { return Fails(absl::StatusCode::kInvalidArgument, words); }

TEST_P(Misuse, IsRefusedAndChangesNothing) {
  const auto [sender, receiver] = ConnectedPair(
      [](auto& config) { config.region = RegionConfig{.size_bytes = 4096, .remote_write = true}; });
  const Message empty;
  EXPECT_THAT(sender->Send({&empty, 1}, nullptr), IsRefused("no callback"));
  EXPECT_THAT(sender->Fail(absl::OkStatus()), IsRefused("give an error"));
  EXPECT_THAT(PlanOneSided(sender->status(), empty, 0), IsRefused("kWrite or kRead"));
  ASSERT_OK(sender.Send(kHello));
  EXPECT_EQ(receiver.AwaitFrames(1), std::vector{kHello});
}

TEST_P(Misuse, SettingsThatCouldNotWorkAreRefused) {
  EXPECT_THAT(Dataplane::Start({.socket_buffer_bytes = 0}), IsRefused("socket_buffer_bytes"));
  for (const MetadataFormat& format :
       {MetadataFormat{.alignment = 0}, MetadataFormat{.record_bytes = 8, .crc = {6, 4}},
        MetadataFormat{.record_bytes = 8, .frame_number = {0, 8}}}) {
    EndpointConfig config = ReceiverConfig();
    config.region = RegionConfig{.page_bytes = 4096, .page_count = 2};
    config.framing.metadata = format;
    EXPECT_THAT(far().CreateEndpoint(config), IsRefused("metadata format"));
  }
}

TEST_P(Misuse, AReaderThatOutlivesItsEndpointCallsNothingOfIt) {
  int wakes = 0;
  auto endpoint =
      Need(far().CreateEndpoint(ReceiverConfig(), {.frames = {.wake_readers = [&] { ++wakes; }}}));
  const std::shared_ptr<ReaderLedger> ledger = endpoint->readers();
  Reader first(ledger, {.name = "disk"});
  endpoint.reset();
  wakes = 0;
  const Reader second(ledger, {.name = "disk"});
  EXPECT_THAT(first.Read(), Fails(absl::StatusCode::kAborted, "another client"));
  EXPECT_EQ(wakes, 0);
}

}  // namespace
}  // namespace rdmad

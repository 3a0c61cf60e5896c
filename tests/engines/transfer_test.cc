// Frames arrive whole and in order. These tests also run over a link that loses and reorders.
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using ::testing::ElementsAre;

using Transfer = EngineTest;
INSTANTIATE_FOR_ENGINES(Transfer);

std::vector<Content> SizesAround(uint32_t mtu) {
  std::vector<Content> contents;
  for (const uint32_t length : {0U, 1U, 2U, 3U, 4U, 5U, mtu - 1, mtu, mtu + 1, 2 * mtu - 1, 2 * mtu,
                                2 * mtu + 1, 3 * mtu + 2, 16384U}) {
    const auto seed = static_cast<uint8_t>(length == 0 ? 0 : contents.size());
    for (const std::optional<uint32_t> immediate :
         {std::optional<uint32_t>(), std::optional(0U), std::optional(0x80c0ffeeU)}) {
      contents.push_back({length, immediate, seed});
    }
  }
  return contents;
}

TEST_P(Transfer, CarriesSizesOnBothSidesOfEachMtuBothWaysAtOnce) {
  for (const uint32_t mtu : {256, 1024, 4096}) {
    SCOPED_TRACE(mtu);
    // A host's own rxe device may be on a link too small for the largest.
    if (mtu > AddSender().address().mtu_bytes) continue;
    const auto [a, b] = ConnectedPair([&](EndpointConfig& config) {
      config.mtu_bytes = mtu;
      config.slot_bytes = 16384;
      config.slot_count = 32;
    });
    const std::vector<Content> contents = SizesAround(mtu);
    auto there = a.StartSending(contents);
    auto back = b.StartSending(contents);
    ASSERT_OK(there.get());
    ASSERT_OK(back.get());
    EXPECT_EQ(b.AwaitFrames(contents.size()), contents);
    EXPECT_EQ(a.AwaitFrames(contents.size()), contents);
  }
}

TEST_P(Transfer, CarriesALongStreamThroughFewSlots) {
  const auto [sender, receiver] =
      ConnectedPair([](EndpointConfig& config) { config.slot_bytes = 10'000; });
  const std::vector<Content> contents = RandomContents(Count(600, 20'000), 10'000, 1);
  ASSERT_OK(sender.Send(contents));
  EXPECT_EQ(receiver.AwaitFrames(contents.size()), contents);

  uint64_t bytes = 0;
  for (const Content& content : contents) bytes += content.length;
  const EndpointStats sent = sender->stats();
  EndpointStats received = receiver->stats();
  EXPECT_EQ(sent.sent_count, contents.size());
  EXPECT_EQ(sent.sent_byte_count, bytes);
  EXPECT_EQ(received.frame_count, contents.size());
  EXPECT_EQ(received.byte_count, bytes);
  if (LinkIsLossy()) {
    EXPECT_GT(
        sent.engine.retransmitted_packets.value_or(0) + received.engine.drops[Drop::kOutOfSequence],
        0)
        << "the link was meant to lose packets";
  }
  EXPECT_EQ(received.engine.drops[Drop::kBadIcrc], 0);
}

TEST_P(Transfer, CarriesAMessageLongerThanAnyWindow) {
  const auto [sender, receiver] = ConnectedPair([](EndpointConfig& config) {
    config.mtu_bytes = 1024;
    config.slot_bytes = 1 << 20;
    config.slot_count = 2;
  });
  const Content large{.length = 1 << 20, .immediate = 7, .seed = 9};
  ASSERT_OK(sender.Send(large));
  EXPECT_THAT(receiver.AwaitFrames(1), ElementsAre(large));
}

TEST_P(Transfer, CarriesOnWhereThePsnWraps) {
  const auto [sender, receiver] = ConnectedPair([](EndpointConfig& config) {
    config.mtu_bytes = 1024;
    config.first_psn = Psn::Truncate(Psn::kMax - 20);
  });
  ASSERT_EQ(sender.address().psn.value(), Psn::kMax - 20);
  const std::vector<Content> contents = RandomContents(100, 4096, 2);
  ASSERT_OK(sender.Send(contents));
  EXPECT_EQ(receiver.AwaitFrames(contents.size()), contents);
}

TEST_P(Transfer, LosesNothingWithTheSmallestQueues) {
  for (const uint32_t send_depth : {1, 128}) {
    const auto [sender, receiver] = ConnectedPair([&](EndpointConfig& config) {
      config.slot_count = 2;
      config.send_depth = send_depth;
    });
    const std::vector<Content> contents = RandomContents(50, 4096, 3);
    ASSERT_OK(sender.Send(contents));
    EXPECT_EQ(receiver.AwaitFrames(contents.size()), contents);
  }
}

TEST_P(Transfer, UsesTheSmallerMtu) {
  EndpointConfig small = ReceiverConfig();
  small.mtu_bytes = 512;
  Party& sender = AddSender();
  Party& receiver = AddReceiver(small);
  ASSERT_OK(Connect(sender, receiver));
  EXPECT_EQ(sender->status().path_mtu_bytes, 512);
  EXPECT_EQ(receiver->status().path_mtu_bytes, 512);
  const Content content{.length = 4000, .seed = 1};
  ASSERT_OK(sender.Send(content));
  EXPECT_THAT(receiver.AwaitFrames(1), ElementsAre(content));
}

TEST_P(Transfer, KeepsManyEndpointsApartOnOneWorker) {
  // Their depths add up to more than the first completion queue holds.
  std::vector<std::pair<Party&, Party&>> pairs;
  std::optional<uint32_t> ports[2];
  for (size_t i = 0; i < Count(20, 200); ++i) {
    size_t side = 0;
    pairs.push_back(ConnectedPair([&](EndpointConfig& config) {
      config.slot_bytes = 100;
      if (ports[side]) config.udp_port = ports[side];
      ++side;
    }));
    ports[0] = pairs.back().first.address().udp_port;
    ports[1] = pairs.back().second.address().udp_port;
  }
  std::vector<std::future<absl::Status>> sends(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    sends[i] = pairs[i].first.StartSending(RandomContents(10, 100, i));
  }
  for (size_t i = 0; i < pairs.size(); ++i) {
    ASSERT_OK(sends[i].get());
    EXPECT_EQ(pairs[i].second.AwaitFrames(10), RandomContents(10, 100, i));
  }
}

}  // namespace
}  // namespace rdmad

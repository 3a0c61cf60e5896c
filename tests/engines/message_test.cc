// Sends that gather or go inline, and what is known of each one's fate.
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;

using Messages = EngineTest;
INSTANTIATE_FOR_ENGINES(Messages);

TEST_P(Messages, GatherAcrossPackets) {
  std::vector<std::byte> slots(size_t{4} * 16384);
  EndpointConfig config = ReceiverConfig();
  config.slot_bytes = 16384;
  config.slot_count = 4;
  config.receive_depth = 2;
  const auto receiver = Need(far().CreateEndpoint(config, {}, slots));
  config = SenderConfig();
  config.gather_ranges = 4;
  Party& sender = AddSender(config);
  ASSERT_OK(sender->Connect(receiver->status().local));
  ASSERT_OK(receiver->Connect(sender.address()));

  const auto buffer = Need(sender->AllocateSendBuffer(8192));
  FillRandomly(buffer->bytes(), 1);
  // Pieces that end within a packet and at its end, and then a message that is short enough to go
  // inline.
  using Pieces = std::vector<std::pair<size_t, size_t>>;
  size_t slot = 0;
  for (const Pieces& pieces :
       {Pieces{{4000, 4097}, {9, 0}, {1, 4095}, {0, 3}}, Pieces{{70, 5}, {3, 6}}}) {
    std::vector<LocalRange> ranges;
    std::vector<std::byte> wanted;
    for (const auto& [offset, length] : pieces) {
      const std::span<std::byte> piece = buffer->bytes().subspan(offset, length);
      ranges.push_back(buffer->RangeOf(piece));
      wanted.insert(wanted.end(), piece.begin(), piece.end());
    }
    ASSERT_OK(sender.Post({.gather = ranges}));
    ASSERT_TRUE(Eventually([&] { return receiver->stats().frame_count > slot; }));
    EXPECT_TRUE(
        std::ranges::equal(wanted, std::span(slots).subspan(16384 * slot++, wanted.size())));
  }
  EXPECT_THAT(sender.Post({.gather = std::vector<LocalRange>(5)}), IsInvalid("at most 4"));
}

// A device does not look at the key of bytes that come inside the request.
TEST_P(Messages, GoInlineUpToTheLimitOnADevice) {
  const auto [sender, receiver] = ConnectedPair([](EndpointConfig&) {});
  const uint32_t limit = sender->status().settings.inline_bytes;
  if (GetParam().sender.engine == Engine::kSoft) {
    EXPECT_EQ(limit, 0);
    return;
  }
  ASSERT_EQ(limit, EndpointConfig().inline_bytes);
  const auto buffer = Need(sender->AllocateSendBuffer(limit + 1));
  Message message = buffer->MessageOf(buffer->bytes().first(limit), {});
  for (size_t i = 0; i < limit; ++i) buffer->bytes()[i] = static_cast<std::byte>(i % 251);
  message.local.lkey ^= 0xff;
  EXPECT_OK(sender.Post(message));
  ++message.local.length;
  EXPECT_FALSE(sender.Post(message).ok());
}

TEST_P(Messages, EachHasAFateWhenTheEndpointIsFailed) {
  EndpointConfig config = SenderConfig();
  config.send_depth = 4;
  config.ack_timeout = std::chrono::seconds(100);
  Party& sender = AddSender(config);
  ASSERT_OK(sender->Connect(AddReceiver().address()));
  const std::vector<Message> messages(6);
  std::array<std::promise<SendOutcome>, 2> outcomes;
  for (auto& outcome : outcomes) {
    ASSERT_OK(sender->Send(messages, [&](const SendOutcome& ended) { outcome.set_value(ended); }));
  }
  ASSERT_OK(sender->Fail(absl::UnavailableError("the peer has gone")));
  const SendOutcome first = outcomes[0].get_future().get();
  const SendOutcome second = outcomes[1].get_future().get();
  EXPECT_THAT(first.status, Fails(StatusCode::kUnavailable, "outcome unknown: the peer has gone"));
  EXPECT_THAT(second.status, Fails(StatusCode::kUnavailable, "not sent: the peer has gone"));
  EXPECT_EQ(std::tuple(first.acknowledged, first.unknown, second.unknown), std::tuple(0, 4, 0));
  // The worker has let go of the promises.
  EXPECT_OK(sender->Reset());
}

}  // namespace
}  // namespace rdmad

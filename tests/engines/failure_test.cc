// A broken connection says why, on both sides, and a reset mends it.
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;

using Failure = EngineTest;
INSTANTIATE_FOR_ENGINES(Failure);

TEST_P(Failure, RefusesToSendMoreThanThePeerTakes) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(Connect(sender, receiver));
  EXPECT_THAT(sender.Send({.length = 4097}),
              IsInvalid("4097 bytes, but the peer takes at most 4096"));
  EXPECT_OK(sender.Send({.length = 4096}));
}

TEST_P(Failure, AMessageLargerThanTheSlotIsNamedAndNotDelivered) {
  // It overflows in its only packet, and in a later one.
  for (const uint32_t slot_bytes : {100, 5000}) {
    EndpointConfig config = ReceiverConfig();
    config.slot_bytes = slot_bytes;
    Party& sender = AddSender();
    Party& receiver = AddReceiver(config);
    Address limit_unknown = receiver.address();
    limit_unknown.max_message_bytes.reset();
    ASSERT_OK(sender->Connect(limit_unknown));
    ASSERT_OK(receiver->Connect(sender.address()));

    const std::vector<Content> contents = {kHello, {.length = slot_bytes + 1}, kHello};
    EXPECT_THAT(sender.Send(contents), Fails(StatusCode::kFailedPrecondition, "the peer refused"));
    // Not the flushes that follow.
    const auto names_the_slot = Fails(StatusCode::kFailedPrecondition,
                                      "a slot holds " + std::to_string(slot_bytes) + " bytes");
    EXPECT_THAT(receiver.AwaitError(), names_the_slot);
    EXPECT_THAT(sender.Send(kHello), Fails(StatusCode::kFailedPrecondition, "in ERROR"));
    EXPECT_THAT(receiver->Connect(sender.address()),
                Fails(StatusCode::kFailedPrecondition, "in ERROR"));
    EXPECT_THAT(receiver->status().error, names_the_slot);
    EXPECT_EQ(receiver->stats().engine.drops[Drop::kTooLarge], 1);

    ASSERT_OK(sender->Reset());
    ASSERT_OK(receiver->Reset());
    EXPECT_OK(receiver->status().error);
    ASSERT_OK(Connect(sender, receiver));
    ASSERT_OK(sender.Send(kHello));
    EXPECT_THAT(receiver.AwaitFrames(2), ElementsAre(kHello, kHello));
  }
}

TEST_P(Failure, GivesUpOnAPeerThatDoesNotAnswer) {
  // On rxe the first is noticed by a SilenceWatch, and the second by the device.
  for (const uint32_t rnr_retry_count : {7, 6}) {
    EndpointConfig impatient = SenderConfig();
    impatient.ack_timeout = std::chrono::milliseconds(5);
    impatient.retry_count = 2;
    impatient.rnr_retry_count = rnr_retry_count;
    Party& sender = AddSender(impatient);
    ASSERT_OK(sender->Connect(AddReceiver().address()));
    const auto gave_up =
        Fails(StatusCode::kUnavailable, "did not acknowledge a message in 3 tries");
    EXPECT_THAT(sender.Send(std::vector(3, kHello)), gave_up);
    EXPECT_THAT(sender.AwaitError(), gave_up);
    EXPECT_EQ(sender->stats().sent_count, 0);
  }
}

TEST_P(Failure, RetriesUntilALatePeerConnects) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(sender->Connect(receiver.address()));
  auto sending = sender.StartSending({&kHello, 1});
  if (GetParam().receiver.engine == Engine::kSoft) {
    ASSERT_TRUE(
        Eventually([&] { return receiver->stats().engine.drops[Drop::kNotConnected] > 0; }));
  }
  ASSERT_OK(receiver->Connect(sender.address()));
  ASSERT_OK(sending.get());
  EXPECT_THAT(receiver.AwaitFrames(1), ElementsAre(kHello));
}

TEST_P(Failure, LeavesOtherEndpointsRunning) {
  EndpointConfig impatient = SenderConfig();
  impatient.ack_timeout = std::chrono::milliseconds(1);
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  impatient.udp_port = sender.address().udp_port;
  Party& doomed = AddSender(impatient);
  ASSERT_OK(Connect(sender, receiver));
  ASSERT_OK(doomed->Connect(AddReceiver().address()));
  EXPECT_FALSE(doomed.Send(kHello).ok());
  ASSERT_OK(sender.Send(kHello));
  EXPECT_THAT(receiver.AwaitFrames(1), ElementsAre(kHello));
}

}  // namespace
}  // namespace rdmad

// Connecting, resetting and closing.
#include "dataplane/engines/engine.h"
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using enum EndpointState;

using Lifecycle = EngineTest;
INSTANTIATE_FOR_ENGINES(Lifecycle);

TEST_P(Lifecycle, ReportsEachStateInOrder) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  EXPECT_EQ(receiver->status().settings.engine, GetParam().receiver.engine);
  EXPECT_EQ(receiver.address().gid, GetParam().receiver.address);
  ASSERT_OK(Connect(sender, receiver));
  ASSERT_OK(receiver->Reset());
  ASSERT_OK(receiver->Delete());
  EXPECT_THAT(receiver.states(),
              ElementsAre(kInit, kReadyToReceive, kReadyToSend, kReset, kInit, kDeleted));
  EXPECT_THAT(receiver->Reset(), Fails(StatusCode::kNotFound, "deleted"));
}

TEST_P(Lifecycle, ConnectingAgainChangesNothing) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(Connect(sender, receiver));
  // Intel's cannot tell that nothing has come yet.
  ASSERT_OK(receiver->Connect(sender.address(), /*replace=*/VendorUnderTest() != "intel"));
  ASSERT_OK(sender.Send(kHello));
  ASSERT_OK(receiver->Connect(sender.address()));
  ASSERT_OK(sender.Send(kHello));
  EXPECT_THAT(receiver.AwaitFrames(2), ElementsAre(kHello, kHello));
  EXPECT_THAT(receiver.states(), ElementsAre(kInit, kReadyToReceive, kReadyToSend));
}

TEST_P(Lifecycle, ReplaceResetsForAPeerThatHasRestartedWithTheSameNumbers) {
  const auto [sender, receiver] = ConnectedPair([](EndpointConfig& config) {
    config.first_psn = Psn::Truncate(7);
    config.region = {.size_bytes = 64, .remote_write = true};
  });
  const auto restart = [&, &sender = sender, &receiver = receiver] {
    ASSERT_OK(sender->Reset());
    ASSERT_OK(sender->Connect(receiver.address()));
    ASSERT_OK(receiver->Connect(sender.address(), /*replace=*/true));
  };
  // A plain WRITE makes no frame.
  ASSERT_OK(sender.Move(Operation::kWrite, 0, 0, 8));
  for (size_t frames = 1; frames <= 2; ++frames) {
    restart();
    ASSERT_OK(sender.Send(kHello));
    EXPECT_EQ(receiver.AwaitFrames(frames).size(), frames);
  }
}

TEST_P(Lifecycle, TakesAnotherPeerOnlyWithReplace) {
  Party& first = AddSender();
  Party& second = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(Connect(first, receiver));
  EXPECT_THAT(receiver->Connect(second.address()),
              Fails(StatusCode::kFailedPrecondition, "already connected"));
  ASSERT_OK(first.Send(kHello));

  ASSERT_OK(receiver->Connect(second.address(), /*replace=*/true));
  ASSERT_OK(second->Connect(receiver.address()));
  ASSERT_OK(second.Send(kHello));
  EXPECT_EQ(receiver.AwaitFrames(2).size(), 2);
}

TEST_P(Lifecycle, KeepsItsPeerIfTheReplacementIsUnusable) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(Connect(sender, receiver));
  Address other_family = sender.address();
  other_family.gid = Need(Gid::Parse("::1"));
  EXPECT_THAT(receiver->Connect(other_family, /*replace=*/true), IsInvalid("IPv4"));
  ASSERT_OK(sender.Send(kHello));
  EXPECT_THAT(receiver.AwaitFrames(1), ElementsAre(kHello));
}

TEST_P(Lifecycle, ResetKeepsTheQpnAndTheFrames) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  const Address first = receiver.address();
  std::vector<Content> all;
  std::set<uint32_t> psns;
  std::set<Generation> generations;
  for (uint32_t round = 0; round < 5; ++round) {
    psns.insert(receiver.address().psn.value());
    generations.insert(receiver->status().generation);
    ASSERT_OK(Connect(sender, receiver));
    // Not a multiple of the slots, so that each round starts in another.
    const std::vector<Content> contents = RandomContents(27, 4096, round);
    ASSERT_OK(sender.Send(contents));
    all.insert(all.end(), contents.begin(), contents.end());
    ASSERT_OK(receiver->Reset());
    ASSERT_OK(sender->Reset());
    EXPECT_EQ(receiver->stats().frame_count, all.size());
    const bool can_keep = VendorUnderTest() != "broadcom" && VendorUnderTest() != "intel";
    EXPECT_EQ(receiver.address().qpn == first.qpn, can_keep);
    EXPECT_EQ(receiver->status().former_qpn.has_value(), !can_keep);
    EXPECT_FALSE(receiver->status().remote);
  }
  EXPECT_EQ(receiver.AwaitFrames(all.size()), all);
  EXPECT_EQ(generations.size(), 5);
  EXPECT_GT(psns.size(), 1);
}

TEST_P(Lifecycle, RefusesAStaleGeneration) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  const Generation stale = sender->status().generation;
  ASSERT_OK(sender->Reset(stale));
  const auto is_stale = Fails(StatusCode::kAborted, "stale");
  EXPECT_THAT(sender->Connect(receiver.address(), false, stale), is_stale);
  ASSERT_OK(Connect(sender, receiver));
  const Message empty;
  EXPECT_THAT(sender->Send(
                  {&empty, 1}, [](const SendOutcome&) {}, stale),
              is_stale);
  EXPECT_THAT(sender->Reset(stale), is_stale);
  EXPECT_THAT(sender->Delete(stale), is_stale);
  EXPECT_OK(sender.Send(kHello));
}

TEST_P(Lifecycle, SendsOnlyWhenConnected) {
  EXPECT_THAT(AddSender().Send(kHello), Fails(StatusCode::kFailedPrecondition, "connect it first"));
}

TEST_P(Lifecycle, AResetUnderTrafficPublishesAllThatWasAcknowledged) {
  EndpointConfig impatient = SenderConfig();
  impatient.retry_count = 1;
  Party& sender = AddSender(impatient);
  Party& receiver = AddReceiver();
  const std::vector<Content> contents = RandomContents(3000, 100, 5);
  for (int round = 0; round < 3; ++round) {
    const uint64_t received_before = receiver->stats().frame_count;
    const uint64_t acknowledged_before = sender->stats().sent_count;
    ASSERT_OK(Connect(sender, receiver));
    auto sending = sender.StartSending(contents);
    receiver.AwaitFrames(received_before + 1);
    ASSERT_OK(receiver->Reset());
    uint64_t received = receiver->stats().frame_count - received_before;
    sending.wait();
    // rxe has been seen to deliver the packet that it had in hand after the reset, in order.
    if (GetParam().receiver.engine == Engine::kVerbs) {
      received = receiver->stats().frame_count - received_before;
    }

    EXPECT_GE(received, sender->stats().sent_count - acknowledged_before);
    const std::vector<Content> frames = receiver.AwaitFrames(received_before + received);
    ASSERT_EQ(frames.size(), received_before + received);
    EXPECT_TRUE(std::equal(frames.begin() + received_before, frames.end(), contents.begin()));
    ASSERT_OK(sender->Reset());
  }
}

TEST_P(Lifecycle, ADrainWaitsForASlowCallback) {
  // A device acknowledges these at once, and their callbacks outlast a drain's patience many times.
  constexpr size_t kFrames = 5 * kBatchSize;
  EndpointConfig patient = SenderConfig();
  patient.ack_timeout = std::chrono::seconds(4);
  patient.send_depth = kFrames;
  Party& sender = AddSender(patient);
  std::atomic<bool> acknowledged_early = false;
  const auto slow = [&](uint64_t sequence, const Frame&, std::span<const std::byte>) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (sender->stats().sent_count > sequence) acknowledged_early = true;
  };
  EndpointConfig deep = ReceiverConfig();
  deep.slot_bytes = 1;
  deep.slot_count = 2 * kFrames;
  deep.receive_depth = kFrames;
  const auto receiver = Need(far().CreateEndpoint(deep, {.frames = {slow}}));
  ASSERT_OK(sender->Connect(receiver->status().local));
  ASSERT_OK(receiver->Connect(sender.address()));
  ASSERT_OK(sender.Send(std::vector<Content>(kFrames)));
  ASSERT_OK(receiver->Delete());
  EXPECT_EQ(receiver->stats().frame_count, kFrames);
  EXPECT_FALSE(acknowledged_early && GetParam().receiver.engine == Engine::kSoft);
}

TEST_P(Lifecycle, EndsSendsInFlightAtAResetOrClose) {
  EndpointConfig patient = SenderConfig();
  patient.ack_timeout = std::chrono::minutes(10);
  patient.send_depth = 2;
  Party& sender = AddSender(patient);
  Party& deaf = AddReceiver();
  const std::vector<Content> two(2, kHello);
  for (const std::string cause : {"reset", "deleted"}) {
    ASSERT_OK(sender->Connect(deaf.address()));
    auto posted = sender.StartSending(two);
    auto queued = sender.StartSending(two);
    ASSERT_OK(cause == "reset" ? sender->Reset() : sender->Delete());
    EXPECT_THAT(posted.get(),
                Fails(StatusCode::kAborted, "outcome unknown: the endpoint was " + cause));
    EXPECT_THAT(queued.get(), Fails(StatusCode::kAborted, "not sent: the endpoint was " + cause));
  }
}

TEST_P(Lifecycle, EndpointsComeAndGoBesideABusyOne) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver();
  ASSERT_OK(Connect(sender, receiver));
  const std::vector<Content> contents = RandomContents(1000, 500, 6);
  auto sending = sender.StartSending(contents);
  EndpointConfig neighbour = ReceiverConfig();
  neighbour.udp_port = receiver.address().udp_port;
  for (size_t i = 0; i < Count(20, 500); ++i) {
    ASSERT_OK(AddReceiver(neighbour)->Connect(sender.address()));
    RemoveLastParty();
  }
  ASSERT_OK(sending.get());
  EXPECT_EQ(receiver.AwaitFrames(contents.size()), contents);
}

}  // namespace
}  // namespace rdmad

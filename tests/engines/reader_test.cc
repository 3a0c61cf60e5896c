// Readers, and memory of the caller's own, with a real sender.
#include "dataplane/readers/reader_ledger.h"
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;

constexpr uint32_t kSlots = 16;

class Readers : public EngineTest {
 protected:
  EndpointConfig SmallConfig() const {
    EndpointConfig config = ReceiverConfig();
    config.slot_count = kSlots;
    config.receive_depth = 6;
    return config;
  }

  // Checks frames in place, and releases them, up to the end of `contents`.
  static void ReadAll(Reader& reader, std::span<const Content> contents) {
    uint64_t next = reader.first_sequence();
    ASSERT_TRUE(Eventually([&] {
      const Reader::Batch batch = Need(reader.Read());
      EXPECT_EQ(batch.missed, 0);
      for (const auto& [sequence, frame] : batch.frames) {
        EXPECT_EQ(sequence, next++);
        const auto seed = static_cast<uint8_t>(reader.PayloadOf(frame)[0]);
        EXPECT_EQ((Content{frame.length, frame.immediate, seed}), contents[sequence]);
      }
      reader.ReleaseBefore(batch.end_sequence);
      return next == contents.size();
    }));
  }
};
INSTANTIATE_FOR_ENGINES(Readers);

TEST_P(Readers, AStalledLosslessOneSlowsTheSenderAndLosesNothing) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver(SmallConfig());
  ASSERT_OK(Connect(sender, receiver));
  Reader reader(receiver->readers(), {.lossless = true});
  const std::vector<Content> contents = RandomContents(Count(200, 5000), 200, 5);
  auto sending = sender.StartSending(contents);

  // Only the soft engine can show its NAKs.
  ASSERT_TRUE(Eventually([&] {
    const auto naks =
        std::max(sender->stats().engine.rnr_naks_received, receiver->stats().engine.rnr_naks_sent);
    return receiver->stats().readers[0].blocking && naks.value_or(UINT64_MAX) > 20;
  }));
  EXPECT_EQ(receiver->stats().frame_count, kSlots);
  EXPECT_EQ(sending.wait_for(std::chrono::seconds(0)), std::future_status::timeout);

  ReadAll(reader, contents);
  EXPECT_OK(sending.get());
  EXPECT_EQ(receiver->stats().unread_count, 0);
}

TEST_P(Readers, AStalledLossyOneIsToldExactlyWhatItMissed) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver(SmallConfig());
  ASSERT_OK(Connect(sender, receiver));
  Reader reader(receiver->readers(), {.copy_payloads = true});
  const std::vector<Content> contents = RandomContents(100, 64, 4);
  ASSERT_OK(sender.Send(contents));
  ASSERT_TRUE(Eventually([&] { return receiver->readers()->log().oldest() == 90; }));

  const Reader::Batch batch = Need(reader.Read());
  EXPECT_EQ(batch.missed, 90);
  ASSERT_EQ(batch.frames.size(), 10);
  size_t offset = 0;
  for (const auto& [sequence, frame] : batch.frames) {
    const auto seed = static_cast<uint8_t>(batch.payloads.at(offset));
    EXPECT_EQ((Content{frame.length, frame.immediate, seed}), contents[sequence]);
    offset += frame.length;
  }
  EXPECT_EQ(offset, batch.payloads.size());
  EXPECT_EQ(receiver->stats().unread_count, 90);
}

TEST_P(Readers, ADeclaredOneKeepsItsFramesThroughAResetAndAStop) {
  EndpointConfig config = SmallConfig();
  config.readers = {"disk"};
  Party& sender = AddSender();
  Party& receiver = AddReceiver(config);
  const std::vector<Content> contents = RandomContents(kSlots, 64, 6);
  for (const auto half : {std::span(contents).first(12), std::span(contents).subspan(12)}) {
    ASSERT_OK(sender->Reset());
    ASSERT_OK(receiver->Reset());
    ASSERT_OK(Connect(sender, receiver));
    ASSERT_OK(sender.Send(half));
  }
  receiver.AwaitFrames(kSlots);
  EXPECT_THAT(receiver->DeleteUnlessPending(), Fails(StatusCode::kFailedPrecondition, "\"disk\""));
  EXPECT_EQ(receiver->status().state, EndpointState::kReadyToSend);

  ASSERT_OK(receiver->Stop());
  EXPECT_OK(receiver->Stop());
  EXPECT_THAT(receiver->Reset(), Fails(StatusCode::kFailedPrecondition, "stopped"));
  Reader reader(receiver->readers(), {.name = "disk"});
  EXPECT_EQ(reader.ending(), std::nullopt);
  ReadAll(reader, contents);
  EXPECT_EQ(reader.ending(), absl::OkStatus());
  EXPECT_OK(receiver->DeleteUnlessPending());
}

TEST_P(Readers, OutliveTheirEndpointWithWhatTheyHold) {
  Party& sender = AddSender();
  Party& receiver = AddReceiver(SmallConfig());
  ASSERT_OK(Connect(sender, receiver));
  Reader lossless(receiver->readers(), {.lossless = true});
  Reader lossy(receiver->readers(), {});
  ASSERT_OK(sender.Send({.length = 1, .seed = 42}));
  receiver.AwaitFrames(1);
  const Reader::Batch held = Need(lossless.Read());
  RemoveLastParty();

  EXPECT_EQ(lossless.PayloadOf(held.frames.at(0).frame)[0], std::byte{42});
  lossless.ReleaseBefore(1);
  EXPECT_THAT(lossless.Read(), Fails(StatusCode::kNotFound, "1 frames"));
  EXPECT_EQ(Need(lossy.Read()).frames.size(), 1);
  EXPECT_THAT(lossy.ending().value_or(absl::OkStatus()), Fails(StatusCode::kNotFound, "deleted"));
}

TEST_P(Readers, FramesGoFromAndToTheCallersOwnMemory) {
  EndpointConfig config = ReceiverConfig();
  config.slot_bytes = 100;
  std::vector<std::byte> slots(size_t{5} * 128 + 1);
  EXPECT_THAT(far().CreateEndpoint(config, {}, slots), IsInvalid("641 bytes"));
  config.slot_count.reset();
  // Not aligned to anything.
  const auto receiver = Need(far().CreateEndpoint(config, {}, std::span(slots).subspan(1)));
  EXPECT_EQ(receiver->status().settings.slots.count, 5);
  Party& sender = AddSender();
  ASSERT_OK(sender->Connect(receiver->status().local));
  ASSERT_OK(receiver->Connect(sender.address()));

  std::vector<std::byte> payload(100, std::byte{7});
  const auto buffer = Need(sender->RegisterSendBuffer(payload));
  const std::vector<Message> messages(5, buffer->MessageOf(payload, {}));
  const auto done = std::make_shared<std::promise<absl::Status>>();
  auto outcome = done->get_future();
  ASSERT_OK(
      sender->Send(messages, [done](const SendOutcome& sent) { done->set_value(sent.status); }));
  ASSERT_OK(outcome.get());
  ASSERT_OK(receiver->Stop());
  for (size_t i = 1; i < slots.size(); ++i) {
    ASSERT_EQ(slots[i], (i - 1) % 128 < 100 ? std::byte{7} : std::byte{0}) << i;
  }
}

}  // namespace
}  // namespace rdmad

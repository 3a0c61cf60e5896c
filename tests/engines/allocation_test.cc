// A worker allocates nothing per frame. This file replaces operator new to count.
#include <atomic>
#include <cstdlib>

#include "tests/engines/rig.h"

namespace {

thread_local uint64_t allocations_on_this_thread = 0;

}  // namespace

void* operator new(size_t size) {
  ++allocations_on_this_thread;
  void* memory = std::malloc(size == 0 ? 1 : size);
  if (memory == nullptr) std::abort();
  return memory;
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(size);
}
// Not inlined, or GCC takes the pairing of new and free for a mistake.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }

namespace rdmad {
namespace {

using Allocation = EngineTest;
INSTANTIATE_FOR_ENGINES(Allocation);

TEST_P(Allocation, NoneOnEitherWorkerPerFrame) {
  constexpr size_t kFrames = 1000;
  std::atomic<uint64_t> at_first_frame = 0;
  std::atomic<uint64_t> at_last_frame = 0;
  std::atomic<bool> received = false;
  const auto on_frame = [&](uint64_t sequence, const Frame&, std::span<const std::byte>) {
    (sequence == 0 ? at_first_frame : at_last_frame) = allocations_on_this_thread;
    received = sequence + 1 == kFrames + 2;
  };
  const auto receiver = Need(far().CreateEndpoint(ReceiverConfig(), {.frames = {on_frame}}));
  Party& sender = AddSender();
  ASSERT_OK(sender->Connect(receiver->status().local));
  ASSERT_OK(receiver->Connect(sender.address()));

  // Runs a batch, and returns the sending worker's count at its end.
  const auto send = [&](size_t count) {
    const std::vector<Message> messages(count);
    const auto done = std::make_shared<std::promise<uint64_t>>();
    auto allocations = done->get_future();
    EXPECT_OK(sender->Send(messages, [done](const SendOutcome& outcome) {
      done->set_value(outcome.status.ok() ? allocations_on_this_thread : UINT64_MAX);
    }));
    return allocations.get();
  };
  const uint64_t after_warm_up = send(1);
  const uint64_t after_one = send(1);
  const uint64_t after_many = send(kFrames);
  EXPECT_EQ(after_many - after_one, after_one - after_warm_up);

  ASSERT_TRUE(Eventually([&] { return received.load(); }));
  EXPECT_GT(at_first_frame, 0) << "the count is not counting";
  EXPECT_EQ(at_last_frame, at_first_frame);
}

TEST_P(Allocation, NoneForAPacketOrAnImage) {
  using Source = ImageFormat::Field::Source;
  constexpr uint32_t kImages = 200;
  std::atomic<uint64_t> at_first_image = 0;
  std::atomic<uint64_t> at_last_image = 0;
  std::atomic<bool> received = false;
  const auto on_frame = [&](uint64_t sequence, const Frame&, std::span<const std::byte>) {
    (sequence == 0 ? at_first_image : at_last_image) = allocations_on_this_thread;
    received = sequence + 1 == kImages;
  };
  EndpointConfig config = ReceiverConfig();
  config.slot_bytes = 0;
  config.image = {
      .fields =
          {{.name = "frame", .source = Source::kImmediate, .bits = Need(BitField::Parse("31:8"))},
           {.name = "part", .source = Source::kImmediate, .bits = Need(BitField::Parse("7:0"))}},
      .frame = {.field = "frame"},
      .axes = {{.field = "part", .count = 3}},
      .packet_bytes = 16,
      .window = 2,
      .timeout = std::chrono::minutes(2)};
  const auto receiver = Need(far().CreateEndpoint(config, {.frames = {on_frame}}));
  Party& sender = AddSender();
  ASSERT_OK(sender->Connect(receiver->status().local));
  ASSERT_OK(receiver->Connect(sender.address()));

  std::vector<Content> packets;
  for (uint32_t image = 0; image < kImages; ++image) {
    // Some have a duplicate, a packet that fits nowhere, and a hole.
    const bool is_faulty = image % 10 == 5;
    for (const uint32_t part : is_faulty ? std::vector{0U, 0U, 7U, 2U} : std::vector{2U, 1U, 0U})
      packets.push_back({.length = 16, .immediate = image << 8 | part});
  }
  ASSERT_OK(sender.Send(packets));
  ASSERT_TRUE(Eventually([&] { return received.load(); }));
  EXPECT_EQ(at_last_image, at_first_image);
  EXPECT_EQ(receiver->stats().framing.damaged, kImages / 10);
}

}  // namespace
}  // namespace rdmad

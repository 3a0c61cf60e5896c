// WRITE and READ move the right bytes, on each transport and IP version.
#include <algorithm>

#include "base/copy.h"
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using enum Operation;

constexpr uint64_t kRegionBytes = 64 << 10;
constexpr uint32_t kRegionMtu = 1024;

void GiveRegion(EndpointConfig& config, uint64_t bytes = kRegionBytes, uint64_t iova = 0) {
  config.mtu_bytes = kRegionMtu;
  config.region = {.size_bytes = bytes, .remote_write = true, .remote_read = true, .iova = iova};
}

std::vector<std::byte> CopyOf(std::span<const std::byte> bytes) {
  return {bytes.begin(), bytes.end()};
}

// Each in another place, at odd offsets. The frames that the WRITEs make tell when they are done.
void CheckEachLength(Party& near, Party& far, Operation operation) {
  FillRandomly(near->region(), 1);
  FillRandomly(far->region(), 2);
  // Orders that before all that far's worker does next. TSan cannot follow it through a device.
  ASSERT_OK(far.Move(kWrite, 0, 0, 0));
  const bool write = operation == kWrite;
  const std::span<std::byte> source = (write ? near : far)->region();
  const std::span<std::byte> target = (write ? far : near)->region();
  std::vector<std::byte> expected = CopyOf(target);
  size_t frames = far.AwaitWrites(0).size();
  uint64_t local = 3;
  uint64_t remote = kRegionBytes;
  for (const uint32_t length : {0U, 1U, 3U, kRegionMtu - 1, kRegionMtu, kRegionMtu + 1,
                                2 * kRegionMtu, 5 * kRegionMtu + 2}) {
    // On Intel's, nothing tells an empty WRITE from an empty SEND.
    for (const bool notify : {false, write && (length > 0 || VendorUnderTest() != "intel")}) {
      remote -= length;
      ASSERT_OK(near.Move(operation, local, remote, length,
                          notify ? std::optional(length + 7) : std::nullopt));
      CopyAll(source.subspan(write ? local : remote, length),
              expected.begin() + (write ? remote : local));
      local += length + 1;
      remote -= 5;
      if (!notify) continue;
      const Frame frame = far.AwaitWrites(++frames).back();
      EXPECT_EQ(std::tuple(frame.kind, frame.length, frame.immediate),
                std::tuple(FrameKind::kNotice, length, length + 7));
    }
  }
  EXPECT_EQ(far->stats().frame_count, frames);
  EXPECT_TRUE(std::ranges::equal(target, expected));
}

// These also run over a link that loses and reorders.
using OneSidedTransfer = EngineTest;
INSTANTIATE_FOR_ENGINES(OneSidedTransfer);

TEST_P(OneSidedTransfer, WritesAndReadsEachLengthAtEachIova) {
  for (const uint64_t iova : {uint64_t{0}, uint64_t{1} << 44}) {
    const auto [near, far] =
        ConnectedPair([&](auto& config) { GiveRegion(config, kRegionBytes, iova); });
    EXPECT_EQ(far.address().iova, iova);
    CheckEachLength(near, far, kWrite);
    CheckEachLength(near, far, kRead);
    EXPECT_EQ(far.AwaitWrites(1).back().integrity, Integrity::kVerified);
  }
}

TEST_P(OneSidedTransfer, WritesAndReadsMoreThanAnyWindow) {
  constexpr uint64_t kHalf = 600 << 10;
  const auto [near, far] = ConnectedPair([](auto& config) { GiveRegion(config, 2 * kHalf); });
  const std::span<std::byte> sent = near->region().first(kHalf);
  FillRandomly(sent, 3);
  ASSERT_OK(near.Move(kWrite, 0, 1, kHalf, 9));
  EXPECT_EQ(far.AwaitWrites(1).size(), 1);
  EXPECT_TRUE(std::ranges::equal(far->region().subspan(1, kHalf), sent));
  // rxe asks for all of a READ again after each loss, and gives up after a few.
  const uint64_t part =
      LinkIsLossy() && GetParam().sender.engine == Engine::kVerbs ? 20 << 10 : kHalf;
  for (uint64_t done = 0; done < kHalf; done += part) {
    ASSERT_OK(near.Move(kRead, kHalf + done, 1 + done, part));
  }
  EXPECT_TRUE(std::ranges::equal(near->region().last(kHalf), sent));
  EXPECT_EQ(near->stats().read_byte_count, kHalf);
  EXPECT_EQ(near->stats().sent_byte_count, kHalf);
}

using OneSided = EngineTest;
INSTANTIATE_FOR_ENGINES(OneSided);

TEST_P(OneSided, UcSendsAndWritesButDoesNotRead) {
  const auto [near, far] = ConnectedPair([](auto& config) {
    GiveRegion(config);
    config.transport = TransportType::kUnreliable;
  });
  CheckEachLength(near, far, kWrite);
  EXPECT_EQ(far.AwaitWrites(1).back().integrity, GetParam().receiver.engine == Engine::kSoft
                                                     ? Integrity::kVerified
                                                     : Integrity::kUnknown);
  const std::vector<Content> contents = RandomContents(10, 4096, 1);
  ASSERT_OK(near.Send(contents));
  EXPECT_EQ(far.AwaitFrames(contents.size()), contents);
  EXPECT_THAT(near.Move(kRead, 0, 0, 1),
              Fails(absl::StatusCode::kFailedPrecondition, "UC has no READ"));
}

TEST_P(OneSided, AllOfItWorksOverIpv6) {
  if (!GetParam().sender.ipv6) GTEST_SKIP() << "the host's rxe device has no known IPv6 address";
  for (const TransportType transport : {TransportType::kReliable, TransportType::kUnreliable}) {
    const bool lacks_uc = VendorUnderTest() == "intel" || VendorUnderTest() == "broadcom";
    if (transport == TransportType::kUnreliable && lacks_uc) continue;
    const Side* side = &GetParam().sender;
    const auto [near, far] = ConnectedPair([&](auto& config) {
      GiveRegion(config);
      config.transport = transport;
      config.place.address = std::exchange(side, &GetParam().receiver)->ipv6;
    });
    EXPECT_FALSE(far.address().gid.IsIpv4());
    CheckEachLength(near, far, kWrite);
    if (transport == TransportType::kReliable) CheckEachLength(near, far, kRead);
    ASSERT_OK(near.Send(kHello));
    EXPECT_EQ(far.AwaitFrames(1).back(), kHello);
    EXPECT_EQ(far->stats().engine.drops[Drop::kBadIcrc], 0);
  }
}

TEST_P(OneSided, SixteenSendersWriteIntoOneRegion) {
  constexpr uint32_t kSenders = 16;
  constexpr uint64_t kPageBytes = 5000;
  EndpointConfig sender = SenderConfig();
  sender.region = {.size_bytes = kPageBytes};
  EndpointConfig receiver = ReceiverConfig();
  receiver.region = {
      .name = "all", .page_bytes = kPageBytes, .page_count = kSenders, .remote_write = true};
  std::vector<std::pair<Party*, Party*>> pairs;
  for (uint32_t i = 0; i < kSenders; ++i) {
    const auto [near, far] = pairs.emplace_back(&AddSender(sender), &AddReceiver(receiver));
    ASSERT_OK(Connect(*near, *far));
    FillRandomly((*near)->region(), i);
    EXPECT_EQ(far->address().rkey, pairs[0].second->address().rkey);
    receiver.region = {.name = "all"};
  }
  std::vector<std::future<absl::Status>> writes(kSenders);
  for (uint32_t i = 0; i < kSenders; ++i) {
    writes[i] = std::async(std::launch::async, [&, i] {
      return pairs[i].first->Move(kWrite, 0, i * kPageBytes, kPageBytes, i << 8);
    });
  }
  const std::span<std::byte> all = (*pairs[0].second)->region();
  for (uint32_t i = 0; i < kSenders; ++i) {
    ASSERT_OK(writes[i].get());
    const Frame frame = pairs[i].second->AwaitWrites(1).at(0);
    EXPECT_EQ(std::tuple(frame.kind, frame.offset, frame.length),
              std::tuple(FrameKind::kPage, i * kPageBytes, kPageBytes));
    EXPECT_TRUE(
        std::ranges::equal(all.subspan(frame.offset, frame.length), (*pairs[i].first)->region()));
  }
}

}  // namespace
}  // namespace rdmad

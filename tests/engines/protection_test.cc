// A request for memory that the peer has not been given changes nothing, and harms no bystander.
#include <algorithm>

#include "dataplane/readers/reader_ledger.h"
#include "tests/engines/rig.h"

namespace rdmad {
namespace {

using absl::StatusCode;

constexpr uint64_t kGuardedBytes = 8192;
constexpr uint32_t kTrespassBytes = 3000;
// High enough that a range from within the region can wrap.
constexpr uint64_t kHighIova = -2 * kGuardedBytes;

struct Trespass {
  const char* what;
  // What the soft engine says and counts.
  const char* words;
  Drop drop;
  uint64_t address = kHighIova;
  uint32_t length = kTrespassBytes;
  enum { kRight, kWrong, kBystanders } key = kRight;
  bool allowed = true;
};

constexpr std::array kTrespasses = {
    Trespass{.what = "a wrong rkey",
             .words = "with rkey",
             .drop = Drop::kWrongRkey,
             .key = Trespass::kWrong},
    Trespass{.what = "another's rkey",
             .words = "with rkey",
             .drop = Drop::kWrongRkey,
             .key = Trespass::kBystanders},
    Trespass{"one byte past the end", "outside", Drop::kOutOfRange,
             kHighIova + kGuardedBytes - kTrespassBytes + 1},
    Trespass{"before the start", "outside", Drop::kOutOfRange, kHighIova - 1},
    Trespass{"wrapping from outside", "outside", Drop::kOutOfRange, UINT64_MAX - 100},
    Trespass{"wrapping from inside", "outside", Drop::kOutOfRange, kHighIova + 8,
             2 * kGuardedBytes},
    Trespass{.what = "no permission",
             .words = "not allow",
             .drop = Drop::kAccessDenied,
             .allowed = false},
};

class Protection : public EngineTest {
 protected:
  std::pair<Party&, Party&> GuardedPair(TransportType transport, bool write, bool read) {
    uint64_t bytes = 2 * kGuardedBytes;
    auto pair = ConnectedPair([&](EndpointConfig& config) {
      config.transport = transport;
      config.mtu_bytes = 1024;
      config.region = {.size_bytes = bytes,
                       .remote_write = write,
                       .remote_read = read,
                       .iova = bytes == kGuardedBytes ? kHighIova : 0};
      bytes = kGuardedBytes;
    });
    std::ranges::fill(pair.first->region(), kInitiatorsByte);
    return pair;
  }

  static Message MessageFor(const Trespass& trespass, Operation operation, Party& near, Party& far,
                            Party& bystander) {
    const uint32_t rkey = *(trespass.key == Trespass::kBystanders ? bystander : far).address().rkey;
    return {.local = Need(near->RegionRange(0, trespass.length)),
            .operation = operation,
            .rkey = trespass.key == Trespass::kWrong ? rkey ^ 1 : rkey,
            .remote_address = trespass.address};
  }

  static bool IsAll(std::span<const std::byte> bytes, std::byte value) {
    return std::ranges::all_of(bytes, [&](std::byte byte) { return byte == value; });
  }

  bool TargetIsSoft() const { return GetParam().receiver.engine == Engine::kSoft; }

  static constexpr std::byte kInitiatorsByte{0x5a};
};
INSTANTIATE_FOR_ENGINES(Protection);

TEST_P(Protection, OnRcBothSidesFailAndSayWhy) {
  const auto [other, bystander] = GuardedPair(TransportType::kReliable, true, true);
  for (const Operation operation : {Operation::kWrite, Operation::kRead}) {
    const bool write = operation == Operation::kWrite;
    for (const Trespass& trespass : kTrespasses) {
      SCOPED_TRACE(::testing::Message() << trespass.what << (write ? ", WRITE" : ", READ"));
      const auto [near, far] = GuardedPair(TransportType::kReliable, trespass.allowed || !write,
                                           trespass.allowed || write);
      EXPECT_THAT(near.Post(MessageFor(trespass, operation, near, far, bystander)),
                  Fails(StatusCode::kPermissionDenied, "refused access to its memory"));
      if (TargetIsSoft()) {
        EXPECT_THAT(far.AwaitError(), Fails(StatusCode::kPermissionDenied, trespass.words));
        EXPECT_EQ(far->stats().engine.drops[trespass.drop], 1);
      } else {
        EXPECT_THAT(std::string(far.AwaitError().message()), ::testing::HasSubstr("rkey"));
      }
      EXPECT_TRUE(IsAll(far->region(), std::byte{0}));
      EXPECT_TRUE(IsAll(near->region(), kInitiatorsByte));
      EXPECT_TRUE(IsAll(bystander->region(), std::byte{0}));
      RemoveLastParty();
      RemoveLastParty();
    }
  }
  ASSERT_OK(other.Move(Operation::kWrite, 0, 0, kGuardedBytes, 0));
  bystander.AwaitWrites(1);
  EXPECT_TRUE(IsAll(bystander->region(), kInitiatorsByte));
}

TEST_P(Protection, OnUcTheRequestIsDroppedAndTheNextGoesThrough) {
  const auto [other, bystander] = GuardedPair(TransportType::kUnreliable, true, false);
  for (const Trespass& trespass : kTrespasses) {
    SCOPED_TRACE(trespass.what);
    const auto [near, far] = GuardedPair(TransportType::kUnreliable, trespass.allowed, true);
    ASSERT_OK(near.Post(MessageFor(trespass, Operation::kWrite, near, far, bystander)));
    // rxe may drop the message after a refused one too.
    ASSERT_OK(near.Send(std::vector(2, kHello)));
    EXPECT_EQ(far.AwaitFrames(TargetIsSoft() ? 2 : 1).at(0), kHello);
    if (TargetIsSoft()) {
      EXPECT_EQ(far->stats().engine.drops[trespass.drop], 1);
    }
    EXPECT_TRUE(IsAll(far->region(), std::byte{0}));
    EXPECT_TRUE(IsAll(bystander->region(), std::byte{0}));
    RemoveLastParty();
    RemoveLastParty();
  }
}

TEST_P(Protection, SlotsAreClosedToThePeer) {
  Party& near = AddSender();
  Party& far = AddReceiver();
  ASSERT_OK(Connect(near, far));
  EXPECT_FALSE(far.address().rkey);
  const auto buffer = Need(near->AllocateSendBuffer(8));
  const std::span<std::byte> slots = far->readers()->log().slots();
  EXPECT_THAT(near.Post({.local = buffer->RangeOf(buffer->bytes()),
                         .operation = Operation::kRead,
                         .remote_address = reinterpret_cast<uintptr_t>(slots.data())}),
              Fails(StatusCode::kFailedPrecondition, "has a region if it was a WRITE or READ"));
}

}  // namespace
}  // namespace rdmad

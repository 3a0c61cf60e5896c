#include "dataplane/readers/dealer.h"

#include <random>
#include <thread>

#include "dataplane/readers/reader_ledger.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

class GroupTest : public ::testing::Test {
 protected:
  static constexpr uint32_t kSlotCount = 128;

  GroupTest() { ledger_->Declare("g", /*is_group=*/true); }

  // Each frame's immediate is its number. Stops short at a held slot.
  void WriteUpTo(uint64_t end) {
    FrameLog& log = ledger_->log();
    for (; next_ < end && log.Claim(next_ + 1) > next_; ++next_) {
      log.entry(next_) = {.immediate = static_cast<uint32_t>(next_)};
      log.PublishBefore(next_ + 1);
    }
  }

  std::unique_ptr<Reader> Join() const {
    return std::make_unique<Reader>(
        ledger_, Reader::Options{.name = "g", .membership = Reader::Membership()});
  }

  ring::Seat& SeatOf(const Reader& member) const {
    const ring::Member::Place& place = *member.terms().place;
    return ring::DealTable(place.table, ledger_->log().view()).seat(place.seat);
  }

  const std::shared_ptr<ReaderLedger> ledger_ = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(Need(Mapping::Anonymous(size_t{kSlotCount} * 64)),
                                 SlotLayout{64, kSlotCount}, 1),
      ReaderLedger::Hooks());
  uint64_t next_ = 0;
};

TEST_F(GroupTest, MembersThatComeAndGoReleaseEachFrameOnceWhileTheWriterRuns) {
  constexpr uint64_t kFrames = 20'000;
  std::vector<std::atomic<int>> released(kFrames);
  const auto serve = [&](std::mt19937& random) {
    const std::unique_ptr<Reader> member = Join();
    member->Hear(Reader::Word::kLeaving);
    for (uint64_t count = 0; !member->ending();) {
      const Reader::Batch batch = Need(member->Read());
      if (batch.frames.empty()) std::this_thread::yield();
      for (const auto& [sequence, frame] : batch.frames) {
        if (random() % 500 == 0) return false;
        EXPECT_EQ(frame.immediate, sequence);
        ++released.at(sequence);
        member->ReleaseBefore(++count);
      }
    }
    return true;
  };
  std::vector<std::jthread> members;
  members.reserve(3);
  for (unsigned seed = 0; seed < 3; ++seed) {
    members.emplace_back([&, seed] {
      for (std::mt19937 random(seed); !serve(random);) {
      }
    });
  }
  for (; next_ < kFrames; std::this_thread::yield()) WriteUpTo(kFrames);
  ledger_->End(absl::OkStatus());
  members.clear();
  EXPECT_EQ(std::count(released.begin(), released.end(), 1), kFrames);
  const ReaderStats stats = ledger_->Count().readers.at(0);
  EXPECT_EQ(stats.delivered, kFrames);
  EXPECT_GT(stats.group->repeated, 0);
}

TEST_F(GroupTest, FramesThatADeadMemberWasOnlyAboutToTakeDoNotComeAgain) {
  auto dying = Join();
  const auto other = Join();
  WriteUpTo(2);
  ASSERT_EQ(Need(other->Read()).frames.size(), 1);
  other->ReleaseBefore(1);
  // One that is gone, and one that nobody has taken.
  SeatOf(*dying).runs[0] = {0, 2};
  dying.reset();
  const Reader::Batch batch = Need(other->Read());
  ASSERT_EQ(batch.frames.size(), 1);
  EXPECT_EQ(batch.frames[0].sequence, 1);
  EXPECT_FALSE(batch.is_repeat);
}

TEST_F(GroupTest, AMemberThatSpoilsItsSeatHarmsNoFrameOfAnother) {
  auto spoiler = Join();
  const auto other = Join();
  WriteUpTo(10);
  std::mt19937 random(1);
  for (auto& run : SeatOf(*spoiler).runs) run = {static_cast<uint32_t>(random()), UINT32_MAX};
  SeatOf(*spoiler).held_from = 0;
  spoiler.reset();
  std::vector<uint64_t> got;
  while (got.size() < 10) {
    const Reader::Batch batch = Need(other->Read());
    for (const auto& row : batch.frames) got.push_back(row.sequence);
  }
  EXPECT_THAT(got, ::testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST_F(GroupTest, ASeatIsFreeAgainWhenItsMemberHasGone) {
  std::vector<std::unique_ptr<Reader>> members(ring::DealTable::kSeatCount);
  for (auto& member : members) member = Join();
  EXPECT_TRUE(members.back()->status().ok());
  EXPECT_TRUE(absl::IsResourceExhausted(Join()->status()));
  members.front().reset();
  EXPECT_TRUE(Join()->status().ok());
}

TEST(DealTableTest, ASequenceNumberIsFoundFromItsLowHalf) {
  constexpr uint64_t kWrap = uint64_t{3} << 32;
  EXPECT_EQ(ring::Unwrap(UINT32_MAX, kWrap + 5), kWrap - 1);
  EXPECT_EQ(ring::Unwrap(5, kWrap + 5), kWrap + 5);
}

}  // namespace
}  // namespace rdmad

#include "dataplane/reader.h"

#include <algorithm>
#include <thread>

#include "dataplane/readers/reader_ledger.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr uint32_t kSlots = 8;
constexpr uint32_t kSlotBytes = 16384;

class ReaderTest : public ::testing::Test {
 protected:
  // Stops short at a held slot. Each byte of a frame is the low byte of its number, and so is its
  // channel. Returns whether the readers are to be woken.
  bool Write(size_t count) {
    FrameLog& log = ledger_->log();
    bool wake = false;
    for (const uint64_t end = next_ + count; next_ < end && log.Claim(next_ + 1) > next_; ++next_) {
      const uint64_t offset = next_ % kSlots * kSlotBytes;
      std::ranges::fill(log.slots().subspan(offset, kSlotBytes), static_cast<std::byte>(next_));
      log.entry(next_) = {.offset = offset,
                          .length = kSlotBytes,
                          .immediate = static_cast<uint32_t>(next_),
                          .channel = static_cast<uint8_t>(next_)};
      wake |= log.PublishBefore(next_ + 1);
    }
    return wake;
  }

  static std::vector<uint64_t> Read(Reader& reader) {
    std::vector<uint64_t> sequences;
    const Reader::Batch batch = Need(reader.Read());
    for (const Reader::Delivery& delivery : batch.frames) sequences.push_back(delivery.sequence);
    return sequences;
  }

  // Delivered, filtered, missed and pending.
  std::vector<uint64_t> Counts() const {
    const ReaderStats stats = ledger_->Count().readers.at(0);
    return {stats.delivered, stats.filtered, stats.missed, stats.pending};
  }

  std::atomic<int> resumes_ = 0;
  const std::shared_ptr<ReaderLedger> ledger_ = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(Need(Mapping::Anonymous(size_t{kSlots} * kSlotBytes)),
                                 SlotLayout{kSlotBytes, kSlots}, 1),
      ReaderLedger::Hooks{.resume_receiving = [this] { ++resumes_; }});
  uint64_t next_ = 0;
};

TEST_F(ReaderTest, OneThatStartsInThePastHoldsItsPagesBeforeTheNextClaim) {
  Write(4);
  ASSERT_GE(ledger_->log().HeldFrom(4), 4);
  const Reader reader(ledger_, {.lossless = true, .start = Reader::Start()});
  EXPECT_EQ(ledger_->log().HeldFrom(4), 0);
}

TEST_F(ReaderTest, OneThatStartsInThePastHoldsItsFramesThoughTheWriterRunsOn) {
  std::atomic<bool> is_done = false;
  std::thread writer([&] {
    while (!is_done) Write(1);
  });
  for (int round = 0; round < 300 && !HasFailure();) {
    Reader reader(ledger_, {.lossless = true, .start = Reader::Start()});
    const Reader::Batch batch = Need(reader.Read());
    std::this_thread::yield();
    for (const auto& [sequence, frame] : batch.frames) {
      EXPECT_EQ(frame.immediate, static_cast<uint32_t>(sequence));
      EXPECT_EQ(reader.PayloadOf(frame).back(), static_cast<std::byte>(sequence));
    }
    round += batch.frames.empty() ? 0 : 1;
  }
  is_done = true;
  writer.join();
}

TEST_F(ReaderTest, AnyLimitOnABatchStillGivesFrames) {
  Write(1);
  Reader unlimited(ledger_, {.max_batch_frames = SIZE_MAX});
  Reader none(ledger_, {.max_batch_frames = 0});
  Write(2);
  EXPECT_THAT(Read(unlimited), ElementsAre(1, 2));
  EXPECT_THAT(Read(none), ElementsAre(1));
}

TEST_F(ReaderTest, ALossyOneCanTellThatItsSlotWasReused) {
  Reader reader(ledger_, {});
  Write(1);
  const Reader::Delivery first = Need(reader.Read()).frames.at(0);
  EXPECT_TRUE(reader.StillHolds(first));
  Write(kSlots);
  EXPECT_FALSE(reader.StillHolds(first));
}

TEST(PageReader, ALossyOneOfPayloadsMissesWhatTheOthersGetMarked) {
  const auto ledger = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(
          Need(Mapping::Anonymous(size_t{kSlots} * 64)), SlotLayout{1, kSlots}, 1,
          PageLayout{std::make_shared<Mapping>(Need(Mapping::Anonymous(20))), 10, 2}),
      ReaderLedger::Hooks{});
  Reader lossy(ledger, {.copy_payloads = true});
  Reader lossless(ledger, {.lossless = true, .copy_payloads = true});
  FrameLog& log = ledger->log();
  uint64_t sequence = 0;
  for (const uint64_t page : {0, 1, 1}) {
    log.entry(sequence) = {.offset = page * 10, .length = 10, .kind = FrameKind::kPage};
    log.mark(page).end = sequence + 1;
    log.PublishBefore(++sequence);
  }
  EXPECT_EQ(Need(lossy.Read()).payloads.size(), 10);
  const Reader::Batch rest = Need(lossy.Read());
  EXPECT_EQ(std::tuple(rest.missed, rest.frames.at(0).sequence), std::tuple(1, 2));
  const Reader::Batch all = Need(lossless.Read());
  EXPECT_EQ(all.frames.at(1).frame.integrity, Integrity::kDamaged);
  EXPECT_EQ(std::tuple(all.frames.at(1).frame.length, all.payloads.size()), std::tuple(0, 20));
  EXPECT_FALSE(all.frames.at(2).frame.overwritten);
}

using LossyReader = ReaderTest;
using LosslessReader = ReaderTest;

TEST_F(LossyReader, StartsAtTheEndAndFinishesAfterTheLastFrame) {
  Write(3);
  Reader reader(ledger_, {});
  EXPECT_THAT(Read(reader), IsEmpty());
  Write(2);
  ledger_->End(absl::OkStatus());
  EXPECT_FALSE(reader.ending());
  EXPECT_THAT(Read(reader), ElementsAre(3, 4));
  EXPECT_TRUE(reader.ending());
}

TEST_F(LossyReader, IsWokenOnceAndOnlyIfItWaits) {
  Reader reader(ledger_, {});
  EXPECT_FALSE(Write(1));
  Read(reader);
  EXPECT_TRUE(reader.PrepareToWait());
  EXPECT_TRUE(Write(1));
  EXPECT_FALSE(Write(1));
  EXPECT_FALSE(reader.PrepareToWait());
}

TEST_F(LossyReader, TheReaderThatWantsFewestFramesDecidesTheWake) {
  Reader eager(ledger_, {});
  Reader patient(ledger_, {});
  EXPECT_TRUE(eager.PrepareToWait(2));
  EXPECT_TRUE(patient.PrepareToWait(5));
  EXPECT_FALSE(Write(1));
  EXPECT_TRUE(Write(1));
  EXPECT_TRUE(patient.PrepareToWait(5));
  EXPECT_FALSE(Write(2));
  EXPECT_TRUE(Write(1));
}

TEST_F(LossyReader, FiltersByChannel) {
  Reader reader(ledger_, {.channels = 0b10010});
  Write(6);
  EXPECT_THAT(Read(reader), ElementsAre(1, 4));
}

TEST_F(LossyReader, BoundsABatchButAlwaysMakesProgress) {
  Reader by_frames(ledger_, {.max_batch_frames = 2});
  Reader by_bytes(ledger_, {.copy_payloads = true, .max_batch_bytes = 1});
  Write(3);
  EXPECT_THAT(Read(by_frames), ElementsAre(0, 1));
  EXPECT_THAT(Read(by_bytes), ElementsAre(0));
  EXPECT_THAT(Read(by_bytes), ElementsAre(1));
}

TEST_F(LossyReader, CountsAFrameAsUnreadOnlyIfNoReaderSawIt) {
  Reader early(ledger_, {.max_batch_frames = 2});
  Write(5);
  Reader late(ledger_, {});
  Reader late_too(ledger_, {});
  Write(2);
  EXPECT_THAT(Read(late), ElementsAre(5, 6));
  EXPECT_THAT(Read(late_too), ElementsAre(5, 6));
  EXPECT_THAT(Read(early), ElementsAre(0, 1));
  EXPECT_EQ(ledger_->Count().unread, 0);
  Write(7);
  EXPECT_EQ(ledger_->Count().unread, 3) << "2, 3 and 4";
  Write(3);
  EXPECT_EQ(ledger_->Count().unread, 5) << "and 7 and 8";
}

TEST_F(LossyReader, NeverReturnsATornFrameAndAccountsForEveryOne) {
  const size_t total = Count(20'000, 1'000'000);
  Reader reader(ledger_, {.copy_payloads = true});
  const std::jthread writer([&] {
    Write(total);
    ledger_->End(absl::OkStatus());
  });
  uint64_t expected = 0;
  uint64_t missed = 0;
  while (!reader.ending()) {
    const Reader::Batch batch = Need(reader.Read());
    expected += batch.missed;
    missed += batch.missed;
    std::string payloads;
    for (const Reader::Delivery& copy : batch.frames) {
      ASSERT_EQ(copy.sequence, expected);
      ASSERT_EQ(copy.frame.immediate, expected);
      payloads.append(kSlotBytes, static_cast<char>(expected++));
    }
    ASSERT_TRUE(batch.payloads == payloads);
  }
  EXPECT_EQ(expected, total);
  EXPECT_THAT(Counts(), ElementsAre(total - missed, 0, missed, 0));
  Write(kSlots);
  EXPECT_EQ(ledger_->Count().unread, missed);
}

TEST_F(LossyReader, CountsAsMissedWhatIsRetiredAndWhatItsClientLost) {
  Reader reader(ledger_, {});
  Write(11);
  EXPECT_THAT(Counts(), ElementsAre(0, 0, 3, 8));
  EXPECT_EQ(Need(reader.Read()).missed, 3);
  reader.ReportOverwritten(2);
  EXPECT_THAT(Counts(), ElementsAre(6, 0, 5, 0));
  reader.ReportOverwritten(UINT64_MAX);
  EXPECT_THAT(Counts(), ElementsAre(0, 0, 11, 0));
}

TEST_F(LosslessReader, TheSlowestHoldsTheSlotsAndResumesTheWriterOnce) {
  Reader slow(ledger_, {.lossless = true});
  Reader fast(ledger_, {.lossless = true});
  Write(100);
  EXPECT_EQ(next_, kSlots);
  EXPECT_THAT(Read(fast), ElementsAre(0, 1, 2, 3)) << "at most half of the slots";
  fast.ReleaseBefore(4);
  Write(100);
  EXPECT_EQ(next_, kSlots);
  EXPECT_TRUE(ledger_->Count().readers[0].blocking);
  EXPECT_FALSE(ledger_->Count().readers[1].blocking);

  Read(slow);
  resumes_ = 0;
  slow.ReleaseBefore(1);
  slow.ReleaseBefore(2);
  EXPECT_EQ(resumes_, 1);
  Write(100);
  EXPECT_EQ(next_, kSlots + 2);
}

TEST_F(LosslessReader, ReleasingTwiceOrWhatItNeverHadFreesNothing) {
  Reader reader(ledger_, {.lossless = true});
  Write(8);
  Read(reader);
  for (const uint64_t sequence : {2UL, 2UL, 1UL, 0UL, 5UL, UINT64_MAX}) {
    reader.ReleaseBefore(sequence);
    EXPECT_THAT(Counts(), ElementsAre(2, 0, 0, 6));
  }
  EXPECT_EQ(ledger_->Count().readers[0].ignored_releases, 2);
}

TEST_F(LosslessReader, FilteredFramesGoWithTheHeldOneBeforeThem) {
  Reader reader(ledger_, {.lossless = true, .channels = 0b100100});
  Write(8);
  EXPECT_THAT(Read(reader), ElementsAre(2));
  EXPECT_THAT(Read(reader), ElementsAre(5));
  EXPECT_THAT(Counts(), ElementsAre(0, 2, 0, 6));
  reader.ReleaseBefore(3);
  EXPECT_THAT(Counts(), ElementsAre(1, 4, 0, 3));
  reader.ReleaseBefore(6);
  EXPECT_THAT(Counts(), ElementsAre(2, 6, 0, 0));
}

TEST_F(LosslessReader, OnlyANamedOneKeepsItsFramesAndANewAttachmentEndsTheOld) {
  std::optional<Reader> unnamed(std::in_place, ledger_, Reader::Options{.lossless = true});
  Write(2);
  ledger_->Declare("disk");
  Write(3);
  unnamed.reset();
  Write(100);
  EXPECT_EQ(next_, 2 + kSlots);

  Reader first(ledger_, {.name = "disk"});
  EXPECT_THAT(Read(first), ElementsAre(2, 3, 4, 5));
  first.ReleaseBefore(4);
  Reader second(ledger_, {.name = "disk"});
  first.ReleaseBefore(6);
  EXPECT_THAT(first.Read(), Fails(StatusCode::kAborted, "another client"));
  EXPECT_THAT(Read(second), ElementsAre(4, 5, 6, 7));

  EXPECT_THAT(ledger_->Delete("disk", false), Fails(StatusCode::kFailedPrecondition, "6 frames"));
  EXPECT_EQ(Need(ledger_->Delete("disk", true)).pending, 6);
  EXPECT_THAT(second.Read(), Fails(StatusCode::kAborted, "was deleted"));
  EXPECT_THAT(ledger_->Delete("disk", true), Fails(StatusCode::kNotFound, "no reader"));
  Write(100);
  EXPECT_EQ(next_, 102 + kSlots);
}

TEST_F(LosslessReader, WhatAnUnnamedOneLeavesBehindIsUnread) {
  std::optional<Reader> reader(std::in_place, ledger_, Reader::Options{.lossless = true});
  Write(6);
  Read(*reader);
  reader->ReleaseBefore(2);
  reader.reset();
  Write(kSlots);
  EXPECT_EQ(ledger_->Count().unread, 4);
}

TEST_F(LosslessReader, OneThatGivesWayHoldsFramesOnlyWhileItIsAlone) {
  Reader yielding(ledger_, {.lossless = true, .gives_way = true});
  Write(100);
  EXPECT_EQ(next_, kSlots);
  std::optional<Reader> other(std::in_place, ledger_, Reader::Options{.lossless = true});
  Write(3);
  EXPECT_EQ(Need(yielding.Read()).missed, 3);
  EXPECT_THAT(Counts(), ElementsAre(0, 0, 3, kSlots));
  other.reset();
  Write(100);
  EXPECT_EQ(next_, 2 * kSlots) << "the writer knew these slots to be free already";
}

TEST_F(LosslessReader, MissesNothingThoughItAttachesWhileTheWriterRuns) {
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) Write(1);
  });
  for (size_t round = 0; round < Count(20'000, 1'000'000); ++round) {
    Reader reader(ledger_, {.lossless = true});
    const Reader::Batch batch = Need(reader.Read());
    ASSERT_EQ(batch.missed, 0);
    ASSERT_LE(ledger_->log().oldest(), reader.first_sequence());
    for (const Reader::Delivery& delivery : batch.frames) {
      ASSERT_EQ(ledger_->log().PayloadOf(delivery.frame).back(),
                static_cast<std::byte>(delivery.sequence));
    }
  }
}

}  // namespace
}  // namespace rdmad

#include "dataplane/lossy_reader.h"

#include <algorithm>

#include "dataplane/testing/matchers.h"

namespace rdmad {
namespace {

constexpr uint32_t kSlots = 8;
constexpr uint32_t kSlotBytes = 16384;

class LossyReaderTest : public ::testing::Test {
 protected:
  // Each byte of a frame is the low byte of its number, and so is its channel.
  bool Write(size_t count) {
    bool wake = false;
    for (const uint64_t end = next_ + count; next_ < end; ++next_) {
      if (next_ >= kSlots) log_->RetireBefore(next_ - kSlots + 1);
      const uint64_t offset = next_ % kSlots * kSlotBytes;
      std::ranges::fill(log_->slots().subspan(offset, kSlotBytes), static_cast<std::byte>(next_));
      log_->entry(next_) = {
          .offset = offset, .length = kSlotBytes, .immediate = static_cast<uint32_t>(next_)};
      wake |= log_->PublishBefore(next_ + 1);
    }
    return wake;
  }

  static std::vector<uint64_t> Sequences(const LossyReader::Batch& batch) {
    std::vector<uint64_t> sequences;
    for (const LossyReader::Copy& copy : batch.frames) sequences.push_back(copy.sequence);
    return sequences;
  }

  const std::shared_ptr<FrameLog> log_ =
      std::make_shared<FrameLog>(Need(Mapping::Anonymous(size_t{kSlots} * kSlotBytes)), kSlots);
  uint64_t next_ = 0;
};

using ::testing::ElementsAre;

TEST_F(LossyReaderTest, StartsAtTheEndAndFinishesAfterTheLastFrame) {
  Write(3);
  LossyReader reader(log_, {});
  EXPECT_TRUE(reader.Read().empty());
  Write(2);
  log_->Close();
  EXPECT_FALSE(reader.finished());
  EXPECT_THAT(Sequences(reader.Read()), ElementsAre(3, 4));
  EXPECT_TRUE(reader.finished());
}

TEST_F(LossyReaderTest, IsWokenOnceAndOnlyIfItWaits) {
  LossyReader reader(log_, {});
  EXPECT_FALSE(Write(1));
  reader.Read();
  EXPECT_TRUE(reader.PrepareToWait());
  EXPECT_TRUE(Write(1));
  EXPECT_FALSE(Write(1));
  EXPECT_FALSE(reader.PrepareToWait());
}

TEST_F(LossyReaderTest, TheReaderThatWantsFewestFramesDecidesTheWake) {
  LossyReader eager(log_, {});
  LossyReader patient(log_, {});
  EXPECT_TRUE(eager.PrepareToWait(2));
  EXPECT_TRUE(patient.PrepareToWait(5));
  EXPECT_FALSE(Write(1));
  EXPECT_TRUE(Write(1));
  EXPECT_TRUE(patient.PrepareToWait(5));
  EXPECT_FALSE(Write(2));
  EXPECT_TRUE(Write(1));
}

TEST_F(LossyReaderTest, FiltersByChannel) {
  LossyReader reader(log_, {.channels = 0b10010});
  Write(6);
  EXPECT_THAT(Sequences(reader.Read()), ElementsAre(1, 4));
}

TEST_F(LossyReaderTest, BoundsABatchButAlwaysMakesProgress) {
  LossyReader by_frames(log_, {.max_batch_frames = 2});
  LossyReader by_bytes(log_, {.copy_payloads = true, .max_batch_bytes = 1});
  Write(3);
  EXPECT_THAT(Sequences(by_frames.Read()), ElementsAre(0, 1));
  EXPECT_THAT(Sequences(by_bytes.Read()), ElementsAre(0));
  EXPECT_THAT(Sequences(by_bytes.Read()), ElementsAre(1));
}

TEST_F(LossyReaderTest, CountsAFrameAsUnreadOnlyIfNoReaderSawIt) {
  LossyReader early(log_, {.max_batch_frames = 2});
  Write(5);
  LossyReader late(log_, {});
  LossyReader late_too(log_, {});
  Write(2);
  EXPECT_THAT(Sequences(late.Read()), ElementsAre(5, 6));
  EXPECT_THAT(Sequences(late_too.Read()), ElementsAre(5, 6));
  EXPECT_THAT(Sequences(early.Read()), ElementsAre(0, 1));
  EXPECT_EQ(log_->CountUnread(), 0);
  Write(7);
  EXPECT_EQ(log_->CountUnread(), 3) << "2, 3 and 4";
  Write(3);
  EXPECT_EQ(log_->CountUnread(), 5) << "and 7 and 8";
}

TEST_F(LossyReaderTest, NeverReturnsATornFrameAndAccountsForEveryOne) {
  const size_t total = Count(20'000, 1'000'000);
  LossyReader reader(log_, {.copy_payloads = true});
  const std::jthread writer([&] {
    Write(total);
    log_->Close();
  });
  uint64_t expected = 0;
  uint64_t missed = 0;
  while (!reader.finished()) {
    const LossyReader::Batch batch = reader.Read();
    expected += batch.missed;
    missed += batch.missed;
    for (const LossyReader::Copy& copy : batch.frames) {
      ASSERT_EQ(copy.sequence, expected);
      ASSERT_EQ(copy.frame.immediate, expected);
      ASSERT_TRUE(copy.payload == std::string(kSlotBytes, static_cast<char>(expected++)));
    }
  }
  EXPECT_EQ(expected, total);
  Write(kSlots);
  EXPECT_EQ(log_->CountUnread(), missed);
}

}  // namespace
}  // namespace rdmad

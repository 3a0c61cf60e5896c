#include <random>
#include <thread>

#include "ring/event_writer.h"
#include "ring/links.h"
#include "ring/reader.h"
#include "tests/matchers/matchers.h"

namespace rdmad::ring {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;

constexpr uint32_t kSlots = 16;

class RingTest : public ::testing::Test {
 protected:
  struct Party {
    Party(RingTest& test, Terms terms) : reader(test.view_, cursor, AllChannels(terms), "me") {
      cursor.released = link.released = terms.first_sequence;
      link.holds = terms.is_waited_for;
      link.cursor = &cursor;
    }
    static Terms AllChannels(Terms terms) {
      terms.channels.set();
      return terms;
    }

    // The kind, the next frame, and the frames lost of each event.
    std::vector<std::tuple<EventKind, uint64_t, uint64_t>> Read(bool flush = false) {
      reader.Read(batch, SIZE_MAX, flush);
      std::vector<std::tuple<EventKind, uint64_t, uint64_t>> told;
      told.reserve(batch.events.size());
      for (const Event& event : batch.events) {
        told.emplace_back(event.kind, event.sequence, event.lost_count);
      }
      return told;
    }

    Cursor cursor;
    Link link;
    Reader reader;
    Batch batch;
  };

  // Returns false if a reader holds the slot.
  bool Write() {
    if (end_ >= kSlots && links_.HeldFrom() <= end_ - kSlots) return false;
    if (end_ >= kSlots) view_.trailer->oldest = end_ - kSlots + 1;
    std::atomic_thread_fence(std::memory_order_seq_cst);
    view_.frame(end_) = {.offset = end_};
    view_.header->end = ++end_;
    links_.Wake(end_);
    return true;
  }

  void Tell(EventKind kind, uint64_t lost = 0, uint8_t cause = 0, std::string_view reason = "") {
    events_.Add(end_, {.kind = kind,
                       .cause = static_cast<uint8_t>(
                           kind == EventKind::kDropped ? cause : 32 + static_cast<int>(kind)),
                       .time_ns = ++time_ns_,
                       .lost_count = lost,
                       .reason = reason,
                       .text = {"in ", "words"}});
    events_.Publish(true);
  }

  struct alignas(64) Line {
    std::byte bytes[64];
  };

  const Shape shape_ = Shape::Of({.slot_count = kSlots});
  std::vector<Line> memory_{shape_.total_bytes / sizeof(Line)};
  const View view_ = View::Create(memory_.front().bytes, shape_, 1);
  Links links_{*view_.header};
  EventWriter events_{view_};
  uint64_t end_ = 0;
  int64_t time_ns_ = 0;
};

constexpr Terms kLossless{.is_lossless = true, .is_waited_for = true};
using enum EventKind;

TEST_F(RingTest, ALossIsToldAtOnceAndAConnectionWithTheNextFrame) {
  Party party(*this, kLossless);
  Tell(kConnected);
  EXPECT_THAT(party.Read(), IsEmpty());
  Write();
  Tell(kDropped, 2, 1, "too_large");
  EXPECT_THAT(party.Read(), ElementsAre(FieldsAre(kConnected, 0, 0)));
  EXPECT_TRUE(party.reader.HasNews(1));
  EXPECT_THAT(party.Read(), ElementsAre(FieldsAre(kDropped, 1, 2)));
  EXPECT_EQ(party.batch.events[0].reason + ": " + party.batch.events[0].text,
            "too_large: in words");
  EXPECT_FALSE(party.reader.HasNews(1));
  Tell(kDropped, 3, 1, "too_large");
  Write();
  EXPECT_THAT(party.Read(), ElementsAre(FieldsAre(kDropped, 1, 3)));
}

TEST_F(RingTest, AStormTakesOneEntryForEachCauseAndEndsAsItDid) {
  Party party(*this, kLossless);
  for (int round = 0; round < 10'000; ++round) {
    for (const EventKind kind : {kFailed, kReset, kConnected}) Tell(kind);
    Tell(kDropped, 1);
  }
  Tell(kFailed);
  EXPECT_EQ(view_.header->event_end, 4);
  EXPECT_THAT(party.Read(), ElementsAre(FieldsAre(kReset, 0, 0), FieldsAre(kConnected, 0, 0),
                                        FieldsAre(kDropped, 0, 10'000), FieldsAre(kFailed, 0, 0)));
  EXPECT_EQ(party.batch.events.back().repeat_count, 10'001);
}

TEST_F(RingTest, ANewReaderHearsOnlyOfAFailureThatLastsAndOneThatResumesOfAll) {
  Tell(kDropped, 5);
  Write();
  Tell(kDropped, 7);
  Tell(kFailed);
  EXPECT_THAT(Party(*this, {.first_sequence = 1}).Read(), ElementsAre(FieldsAre(kFailed, 1, 0)));
  EXPECT_THAT(Party(*this, {.first_sequence = 1, .is_new = false}).Read(),
              ElementsAre(FieldsAre(kDropped, 1, 7), FieldsAre(kFailed, 1, 0)));
  Tell(kReset);
  EXPECT_THAT(Party(*this, {.first_sequence = 1}).Read(true), IsEmpty());
}

TEST_F(RingTest, AReaderIsNotToldOfItsOwnBlock) {
  Party party(*this, kLossless);
  Tell(kBlocked, 0, 0, "me");
  EXPECT_THAT(party.Read(true), IsEmpty());
  Tell(kBlocked, 0, 0, "other");
  EXPECT_THAT(party.Read(), ElementsAre(FieldsAre(kBlocked, 0, 0)));
}

TEST_F(RingTest, AReaderThatResumesAfterMoreEventsThanAreKeptGetsTheirSum) {
  for (uint32_t frame = 0; frame < kSlots; ++frame) {
    for (uint8_t cause = 0; cause < 20; ++cause) Tell(kDropped, 1, cause);
    Write();
  }
  Party party(*this, {.first_sequence = 1, .lost_earlier = 20, .is_new = false});
  uint64_t lost = 0;
  for (const auto& [kind, sequence, count] : party.Read()) lost += count;
  EXPECT_EQ(party.batch.events.front().reason, "forgotten");
  EXPECT_EQ(lost, 20 * (kSlots - 1));
}

TEST_F(RingTest, FramesAndLossesAddUpForEveryReaderWhileAnotherScribbles) {
  Party lossless(*this, kLossless);
  Party lossy(*this, {});
  links_.Add(lossless.link);
  links_.Add(lossy.link);
  const auto read_all = [](Party& party, uint64_t& sum) {
    for (LostBefore lost; !party.batch.is_last; std::this_thread::yield()) {
      party.reader.Read(party.batch, 5, false);
      lost.Add(party.batch.events, party.batch.missed);
      for (const Row& row : party.batch.rows) {
        ASSERT_EQ(row.frame.offset, row.sequence);
        sum += 1 + lost.Take(row.sequence);
      }
      if (party.batch.is_last) sum += lost.Take(kNever);
      party.reader.ReleaseBefore(party.batch.end_sequence);
    }
  };
  uint64_t sent = 0;
  std::array<uint64_t, 2> sums{};
  {
    const std::jthread first(read_all, std::ref(lossless), std::ref(sums[0]));
    const std::jthread second(read_all, std::ref(lossy), std::ref(sums[1]));
    const std::jthread scribbler([this](const std::stop_token& stop) {
      for (std::mt19937_64 random(2); !stop.stop_requested(); std::this_thread::yield()) {
        Cursor cursor;
        Link link{.released = view_.header->end.load(), .holds = true, .cursor = &cursor};
        links_.Add(link);
        cursor.released = cursor.wake_at = random() >> random() % 64;
        cursor.waiting = random();
        const uint64_t released = links_.Follow(link);
        EXPECT_LE(released, view_.header->end.load());
        links_.Remove(link);
      }
    });
    std::mt19937 random(1);
    for (size_t frames = Count(20'000, 2'000'000); frames > 0; --frames, ++sent) {
      for (size_t losses = random() % 8 == 0 ? random() % 60 : 0; losses > 0; --losses, sent += 3) {
        Tell(kDropped, 3, random() % 30);
      }
      while (!Write()) std::this_thread::yield();
    }
    view_.header->ended = 1;
  }
  EXPECT_THAT(sums, ElementsAre(sent, sent));
  EXPECT_EQ(lossless.cursor.missed, 0);
}

}  // namespace
}  // namespace rdmad::ring

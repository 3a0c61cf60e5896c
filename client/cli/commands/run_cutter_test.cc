#include "client/cli/commands/run_cutter.h"

#include <random>

#include "tests/matchers/matchers.h"

namespace rdmad::cli {
namespace {

struct TakenRun {
  bool operator==(const TakenRun&) const = default;

  std::vector<uint64_t> numbers;
  uint64_t lost = 0;
};

class Taker {
 public:
  Taker(const RunRules& rules, uint64_t modulus) : cutter_(rules, CounterOf(modulus)) {}

  void Tell(EventKind kind, uint64_t lost = 0) {
    events_.push_back({.kind = kind, .sequence = sequence_, .lost_count = lost});
  }
  void Add(uint64_t number, int64_t time_ns = 0) {
    entries_.push_back(
        {.record = {.sequence = sequence_++, .time_ns = time_ns}, .frame_number = number});
  }
  void EndBatch() { Keep(cutter_.Cut(entries_, std::exchange(events_, {}))); }
  void FallSilent() {
    EndBatch();
    Keep(cutter_.EndRun());
  }
  std::vector<TakenRun> Finish() {
    FallSilent();
    return runs_;
  }

 private:
  static Numbering CounterOf(uint64_t modulus) {
    v1::Endpoint endpoint;
    endpoint.mutable_options()->set_counter_bits("31:0");
    endpoint.mutable_options()->set_counter_modulus(modulus);
    return Need(Numbering::Of(endpoint));
  }

  void Keep(const std::vector<RunCutter::Piece>& pieces) {
    for (const RunCutter::Piece& piece : pieces) {
      if (std::exchange(has_ended_, piece.ends_run)) runs_.emplace_back();
      for (size_t i = piece.begin; i < piece.end; ++i) {
        runs_.back().numbers.push_back(entries_[i].frame_number.value());
      }
      for (const Event& event : piece.events) runs_.back().lost += event.lost_count;
    }
    entries_.clear();
  }

  RunCutter cutter_;
  uint64_t sequence_ = 0;
  std::vector<recording::Entry> entries_;
  std::vector<Event> events_;
  std::vector<TakenRun> runs_;
  bool has_ended_ = true;
};

TEST(RunCutterTest, EachRunHasItsOwnFramesAndLossesHoweverTheyCome) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const auto happens = [&](unsigned one_in) { return random() % one_in == 0; };
    const uint64_t span = 2 + random() % 8;
    const bool restarts = happens(2);
    const uint64_t modulus = restarts ? 1000 : 41;
    Taker taker({.span = span, .first_frame = 1}, modulus);
    std::vector<TakenRun> meant(12);
    uint64_t untold = 0;
    for (uint64_t run = 0; run < meant.size(); ++run) {
      if (restarts && run > 0) taker.Tell(EventKind::kSenderRestarted);
      // No counter shows what is lost before its first value.
      bool is_counted = !restarts && run > 0;
      const uint64_t sure = random() % span;
      for (uint64_t place = 0; place < span; ++place) {
        const uint64_t number = (1 + place + (restarts ? 0 : run * span)) % modulus;
        if (place != sure && happens(3)) {
          ++meant[run].lost;
          ++untold;
          continue;
        }
        if (is_counted && untold > 0) taker.Tell(EventKind::kCounterGap, untold);
        is_counted = true;
        untold = 0;
        taker.Add(number);
        meant[run].numbers.push_back(number);
        if (happens(4)) taker.EndBatch();
      }
      if (happens(3)) taker.FallSilent();
    }
    ASSERT_TRUE(taker.Finish() == meant) << "seed " << seed;
  }
}

TEST(RunCutterTest, ABacklogIsCutWhereItsSilencesWere) {
  Taker taker({.idle = std::chrono::nanoseconds(10)}, 1000);
  for (const int64_t time_ns : {100, 109, 118, 128, 129, 500}) taker.Add(time_ns, time_ns);
  EXPECT_TRUE(taker.Finish() == (std::vector<TakenRun>{{{100, 109, 118}}, {{128, 129}}, {{500}}}));
}

TEST(RunCutterTest, ARunThatIsCutShortMovesTheNextSpan) {
  Taker taker({.span = 4}, 1000);
  for (const uint64_t number : {7, 8}) taker.Add(number);
  taker.FallSilent();
  for (const uint64_t number : {9, 11, 10, 12, 13}) taker.Add(number);
  EXPECT_TRUE(taker.Finish() == (std::vector<TakenRun>{{{7, 8}, 2}, {{9, 11, 10, 12}}, {{13}, 3}}));
}

}  // namespace
}  // namespace rdmad::cli

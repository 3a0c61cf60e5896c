// A requester and a responder, joined by a simulated link and clock.
#include <list>
#include <map>
#include <random>

#include "dataplane/engines/soft/requester.h"
#include "dataplane/engines/soft/responder.h"
#include "dataplane/engines/timer_codes.h"
#include "tests/matchers/matchers.h"

namespace rdmad::soft {
namespace {

using std::chrono::microseconds;

constexpr uint32_t kMtu = 256;
constexpr uint32_t kLongest = 5 * kMtu;
constexpr uint32_t kDepth = 512;
constexpr RetryPolicy kRetries{.rnr_timer_code = 12,
                               .ack_timeout_code = 12,
                               .retry_count = 7,
                               .rnr_retry_count = kRetryForever};

constexpr uint64_t kIova = uint64_t{1} << 44;
constexpr uint32_t kRkey = 8;

// One direction. It loses, repeats and delays packets at random.
class Link {
 public:
  Link(std::mt19937& random, double fault_rate) : random_(random), fault_(fault_rate) {}

  void Send(const Packet& packet, Clock::time_point now) {
    if (fault_(random_)) return;
    do {
      in_flight_.emplace(now + microseconds(fault_(random_) ? 10 + random_() % 2000 : 10), packet);
    } while (fault_(random_));
  }

  Clock::time_point next_arrival() const {
    return in_flight_.empty() ? Clock::time_point::max() : in_flight_.begin()->first;
  }
  Packet Take() { return in_flight_.extract(in_flight_.begin()).mapped(); }

 private:
  std::mt19937& random_;
  std::bernoulli_distribution fault_;
  std::multimap<Clock::time_point, Packet> in_flight_;
};

class Recovery : public ::testing::Test {
 protected:
  void Start(Psn first) {
    requester_.Reset();
    assembler_.Reset();
    responder_.Reset();
    assembler_.Start(kMtu);
    requester_.Start(first, kMtu);
    responder_.Start(first, kMtu);
  }

  void PostSends(size_t count, uint32_t length) {
    for (size_t i = 0; i < count; ++i) {
      requester_.Post({.id = i,
                       .ranges = RangeOver(source_),
                       .range_count = 1,
                       .length = length,
                       .signalled = true});
    }
  }

  const LocalRange* RangeOver(std::span<const std::byte> bytes) {
    return &ranges_.emplace_back(
        LocalRange{.data = const_cast<std::byte*>(bytes.data()), .length = bytes.size()});
  }

  std::vector<Packet> TransmitAll() {
    std::vector<Packet> packets;
    while (requester_.can_transmit()) packets.push_back(requester_.Transmit(now_, scratch_));
    return packets;
  }

  bool Answer(uint8_t syndrome, int64_t psn) {
    return requester_.HandleResponse(
        {.opcode = Opcode::kAcknowledge, .psn = Psn() + psn, .syndrome = syndrome}, now_);
  }

  // Moves the packets of one moment.
  void Step(Link& forward, Link& back) {
    for (const Packet& packet : TransmitAll()) forward.Send(packet, now_);
    now_ = std::max(now_, std::min({forward.next_arrival(), back.next_arrival(),
                                    requester_.deadline(), responder_.reply_due()}));
    ASSERT_NE(now_, Clock::time_point::max()) << "stalled";
    while (forward.next_arrival() <= now_) ASSERT_TRUE(responder_.Handle(forward.Take(), now_));
    while (responder_.reply_due() <= now_) back.Send(responder_.TakeReply(), now_);
    while (back.next_arrival() <= now_) ASSERT_TRUE(requester_.HandleResponse(back.Take(), now_));
    ASSERT_TRUE(requester_.deadline() > now_ || requester_.HandleTimeout());
  }

  void RunSeed(uint32_t seed);
  void RunOneSidedSeed(uint32_t seed);

  Clock::time_point now_;
  std::vector<std::byte> source_ = std::vector<std::byte>(size_t{2} * kLongest);
  QueuePairCounters counters_;
  Ring<Completion> sent_{kDepth};
  Ring<Completion> received_{kDepth};
  std::list<LocalRange> ranges_;
  Requester::Scratch scratch_;
  Requester requester_{TransportType::kReliable, kDepth, kRetries, sent_, counters_};
  std::vector<std::byte> region_ = std::vector<std::byte>(size_t{100} * kMtu);
  Assembler assembler_{kDepth, RemoteWindow{region_, kIova, kRkey, true, true}, received_,
                       counters_};
  Responder responder_{assembler_, kRetries.rnr_timer_code, counters_};
};

void Recovery::RunSeed(uint32_t seed) {
  constexpr uint32_t kMessages = 200;
  std::mt19937 random(seed);
  for (std::byte& byte : source_) byte = static_cast<std::byte>(random());
  Start(Psn() + -static_cast<int64_t>(random() % 600));
  std::vector<std::span<const std::byte>> messages;
  for (uint32_t i = 0; i < kMessages; ++i) {
    messages.emplace_back(
        std::span(source_).subspan(random() % kLongest, random() % (kLongest + 1)));
    requester_.Post({.id = i,
                     .ranges = RangeOver(messages[i]),
                     .range_count = 1,
                     .length = static_cast<uint32_t>(messages[i].size()),
                     .immediate = i,
                     .has_immediate = true,
                     .signalled = i % 8 == 7});
  }

  Link forward(random, 0.03);
  Link back(random, 0.03);
  std::vector<std::byte> slots(size_t{kMessages} * kLongest);
  uint32_t posted = 0;
  uint32_t delivered = 0;
  uint32_t acknowledged = 0;
  while (acknowledged < kMessages) {
    // Slow enough to run out now and then.
    for (uint32_t n = random() % 8; n > 0 && posted < kMessages; --n, ++posted) {
      assembler_.Post({posted, &slots[size_t{posted} * kLongest], kLongest, 0});
    }
    ASSERT_NO_FATAL_FAILURE(Step(forward, back));

    for (; !received_.empty(); ++delivered) {
      const Completion frame = received_.Pop();
      ASSERT_EQ(frame.immediate, delivered);
      ASSERT_TRUE(std::ranges::equal(std::span(slots).subspan(frame.id * kLongest, frame.length),
                                     messages[delivered]));
    }
    while (!sent_.empty()) {
      ASSERT_EQ(sent_.Pop().id, acknowledged + 7);
      acknowledged += 8;
      ASSERT_LE(acknowledged, delivered) << "acknowledged before it was placed";
    }
  }
}

TEST_F(Recovery, DeliversEachMessageOnceInOrderOverAFaultyLink) {
  for (uint32_t seed = 0; seed < Count(100, 10'000); ++seed) {
    ASSERT_NO_FATAL_FAILURE(RunSeed(seed)) << "seed " << seed;
  }
  EXPECT_GT(counters_.duplicate.value(), 0);
  EXPECT_GT(counters_.out_of_sequence.value(), 0);
  EXPECT_GT(counters_.rnr_naks_received.value(), 0);
}

// Each READ must see exactly the WRITEs that were posted before it.
void Recovery::RunOneSidedSeed(uint32_t seed) {
  constexpr uint32_t kOperations = 40;
  std::mt19937 random(seed);
  Start(Psn() + -static_cast<int64_t>(random() % 600));
  std::vector<std::byte> model = region_;
  std::vector<std::vector<std::byte>> buffers(kOperations);
  std::vector<std::vector<std::byte>> expected(kOperations);
  for (uint32_t i = 0; i < kOperations; ++i) {
    const bool read = random() % 2 == 0;
    const size_t offset = random() % region_.size();
    const auto part = std::span(model).subspan(offset, random() % (region_.size() - offset + 1));
    if (!read) std::ranges::generate(part, [&] { return static_cast<std::byte>(random()); });
    expected[i].assign(part.begin(), part.end());
    buffers[i] = read ? std::vector<std::byte>(part.size()) : expected[i];
    requester_.Post({.id = i,
                     .ranges = RangeOver(buffers[i]),
                     .range_count = 1,
                     .length = static_cast<uint32_t>(part.size()),
                     .remote_address = kIova + offset,
                     .rkey = kRkey,
                     .operation = read ? Operation::kRead : Operation::kWrite,
                     .signalled = i % 8 == 7});
  }

  Link forward(random, 0.03);
  Link back(random, 0.03);
  while (requester_.posted() > 0) ASSERT_NO_FATAL_FAILURE(Step(forward, back));
  ASSERT_EQ(sent_.size(), kOperations / 8);
  sent_.Clear();
  ASSERT_TRUE(buffers == expected);
  ASSERT_TRUE(region_ == model);
  ASSERT_TRUE(received_.empty());
}

TEST_F(Recovery, WritesAndReadsInOrderOverAFaultyLink) {
  for (uint32_t seed = 0; seed < Count(100, 5000); ++seed) {
    ASSERT_NO_FATAL_FAILURE(RunOneSidedSeed(seed)) << "seed " << seed;
  }
  EXPECT_GT(counters_.retransmitted_packets.value(), 0);
}

TEST_F(Recovery, AnAckDoesNotStandInForTheDataOfARead) {
  Start(Psn());
  requester_.Post({.ranges = RangeOver(source_),
                   .range_count = 1,
                   .length = 2 * kMtu,
                   .operation = Operation::kRead,
                   .signalled = true});
  ASSERT_EQ(TransmitAll().size(), 1);
  ASSERT_TRUE(Answer(syndrome::kAck, 1));
  EXPECT_TRUE(sent_.empty());
  const std::vector<Packet> again = TransmitAll();
  ASSERT_EQ(again.size(), 1);
  EXPECT_EQ(again[0].reth.length, 2 * kMtu);
}

TEST_F(Recovery, TheWindowDoublesUntilALossThenHalvesAndGrowsSlowly) {
  Start(Psn());
  PostSends(200, 1);
  const std::vector<Packet> first = TransmitAll();
  ASSERT_EQ(first.size(), Requester::kFirstWindow);
  EXPECT_TRUE(first.back().ack_requested);

  ASSERT_TRUE(Answer(syndrome::kAck, first.back().psn.value()));
  const std::vector<Packet> second = TransmitAll();
  ASSERT_EQ(second.size(), 2 * first.size());

  ASSERT_TRUE(Answer(syndrome::kSequenceError, second.front().psn.value()));
  const std::vector<Packet> again = TransmitAll();
  ASSERT_EQ(again.size(), second.size() / 2);
  EXPECT_EQ(again.front().psn, second.front().psn);
  EXPECT_EQ(counters_.retransmitted_packets.value(), again.size());

  ASSERT_TRUE(Answer(syndrome::kAck, again.back().psn.value()));
  EXPECT_EQ(TransmitAll().size(), again.size() + 1);
}

TEST_F(Recovery, ASilentPeerGetsOnePacketPerTimeout) {
  Start(Psn());
  PostSends(100, 1);
  TransmitAll();
  ASSERT_TRUE(requester_.HandleTimeout());
  const std::vector<Packet> probe = TransmitAll();
  ASSERT_EQ(probe.size(), 1);
  EXPECT_TRUE(probe[0].ack_requested);
  ASSERT_TRUE(Answer(syndrome::kAck, 0));
  EXPECT_EQ(TransmitAll().size(), 2);
}

TEST_F(Recovery, AnRnrWaitIsNotCutShortByASequenceNak) {
  Start(Psn());
  PostSends(2, 1);
  TransmitAll();
  ASSERT_TRUE(Answer(syndrome::kRnrNak | 14, 0));
  ASSERT_TRUE(Answer(syndrome::kSequenceError, 0));
  EXPECT_FALSE(requester_.can_transmit());
  EXPECT_EQ(requester_.deadline(), now_ + RnrTimer(14));
  ASSERT_TRUE(requester_.HandleTimeout());
  EXPECT_EQ(TransmitAll().size(), 2);
}

TEST_F(Recovery, IgnoresAnswersToPacketsThatAreNotInFlight) {
  Start(Psn());
  PostSends(2, 1);
  TransmitAll();
  EXPECT_TRUE(Answer(syndrome::kAck, 2));
  EXPECT_TRUE(Answer(syndrome::kInvalidRequest, -1));
  EXPECT_TRUE(Answer(0x40, 0));
  EXPECT_TRUE(sent_.empty());
  EXPECT_EQ(counters_.unexpected_response.value(), 3);
}

TEST_F(Recovery, AFatalNakCompletesWhatCameBeforeIt) {
  Start(Psn());
  PostSends(3, 2 * kMtu);
  TransmitAll();
  EXPECT_FALSE(Answer(syndrome::kInvalidRequest, 3));
  ASSERT_EQ(sent_.size(), 2);
  EXPECT_EQ(sent_.Pop().status, CompletionStatus::kSuccess);
  EXPECT_EQ(sent_.Pop().status, CompletionStatus::kRefusedByPeer);
}

TEST_F(Recovery, OneAckCoversABatch) {
  Start(Psn());
  PostSends(5, 0);
  for (const Packet& packet : TransmitAll()) {
    assembler_.Post({.data = source_.data()});
    ASSERT_TRUE(responder_.Handle(packet, now_));
  }
  const Packet reply = responder_.TakeReply();
  EXPECT_EQ(reply.syndrome, syndrome::kAckWithoutCredits);
  EXPECT_EQ(reply.psn.value(), 4);
  EXPECT_EQ(reply.message_sequence, 5);
  EXPECT_EQ(responder_.reply_due(), Clock::time_point::max());
}

}  // namespace
}  // namespace rdmad::soft

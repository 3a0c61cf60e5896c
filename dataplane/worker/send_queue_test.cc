#include "dataplane/worker/send_queue.h"

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

// Keeps the chains that it is given, or refuses them as a broken device would.
class RecordingQueuePair final : public QueuePair {
 public:
  Qpn qpn() const override { return {}; }
  LocalPort port() const override { return {}; }
  uint32_t inline_bytes() const override { return 0; }
  EngineCounters counters() const override { return {}; }
  absl::Status CheckPath(const Address& /*remote*/, uint32_t /*mtu*/) const override { return {}; }
  absl::Status ToInit() override { return {}; }
  absl::Status ToReadyToReceive(const Address& /*remote*/, uint32_t /*mtu*/) override { return {}; }
  absl::Status ToReadyToSend(Psn /*first_psn*/) override { return {}; }
  absl::Status ToError() override { return {}; }
  absl::Status ToReset() override { return {}; }
  absl::Status PostReceives(std::span<const ReceiveRequest> /*requests*/) override { return {}; }
  absl::Status PostSends(std::span<const SendRequest> requests) override {
    posted += requests.size();
    for (const SendRequest& request : requests) {
      if (request.signalled) signalled.push_back(request.id);
    }
    return result;
  }

  size_t posted = 0;
  std::vector<uint64_t> signalled;
  absl::Status result;
};

class SendQueueTest : public ::testing::Test {
 protected:
  void Add(size_t count) {
    queue_.Add(std::span(messages_).first(count), [this](const SendOutcome& outcome) {
      outcomes_.push_back(outcome.status);
      fates_.emplace_back(outcome.acknowledged, outcome.unknown);
    });
  }
  absl::Status Post() { return queue_.Post(queue_pair_, WorkTag(3, 4)); }

  const std::vector<Message> messages_ = std::vector<Message>(1 << 16, {.local = {.length = 2}});
  SendQueue queue_{100};
  RecordingQueuePair queue_pair_;
  std::vector<absl::Status> outcomes_;
  std::vector<std::pair<uint64_t, uint64_t>> fates_;
};

TEST_F(SendQueueTest, SignalsOncePerChainAndKeepsWithinTheDepth) {
  Add(150);
  ASSERT_OK(Post());
  EXPECT_EQ(queue_pair_.posted, 100);
  ASSERT_EQ(queue_pair_.signalled.size(), 2);

  queue_.Complete(queue_pair_.signalled[0]);
  EXPECT_EQ(queue_.message_count(), kBatchSize);
  ASSERT_OK(Post());
  EXPECT_EQ(queue_pair_.posted, 150);
  EXPECT_TRUE(outcomes_.empty());

  queue_.Complete(queue_pair_.signalled.back());
  EXPECT_THAT(outcomes_, ::testing::ElementsAre(IsOk()));
  EXPECT_EQ(queue_.byte_count(), 300);
  EXPECT_EQ(queue_.outstanding(), 0);
}

TEST_F(SendQueueTest, CountsOnWhereTheNumberInTheIdWraps) {
  constexpr size_t kBatches = 257;
  for (size_t i = 0; i < kBatches; ++i) Add(messages_.size());
  while (outcomes_.size() < kBatches) {
    ASSERT_OK(Post());
    queue_.Complete(std::exchange(queue_pair_.signalled, {}).back());
  }
  EXPECT_EQ(queue_.message_count(), kBatches * messages_.size());
}

TEST_F(SendQueueTest, TellsWhatMayHaveLeftFromWhatCannotHave) {
  queue_pair_.result = absl::InternalError("broken");
  Add(1);
  Add(1);
  queue_.FailAll(Post());
  EXPECT_THAT(outcomes_,
              ::testing::ElementsAre(Fails(absl::StatusCode::kInternal, "outcome unknown: broken"),
                                     Fails(absl::StatusCode::kInternal, "not sent: broken")));
}

TEST_F(SendQueueTest, CountsEachFateWithinABatch) {
  Add(200);
  Add(3);
  ASSERT_OK(Post());
  queue_.Complete(queue_pair_.signalled[0]);
  queue_.FailAll(absl::AbortedError("reset"));
  using ::testing::Pair;
  EXPECT_THAT(fates_, ::testing::ElementsAre(Pair(kBatchSize, 100 - kBatchSize), Pair(0, 0)));
}

}  // namespace
}  // namespace rdmad

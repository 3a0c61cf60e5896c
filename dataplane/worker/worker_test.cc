#include "dataplane/worker/worker.h"

#include <sched.h>

#include "base/copy.h"
#include "dataplane/memory/numa.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

// Stands in for a device, to produce what a real one does only by chance.
class ScriptedSource final : public CompletionSource {
 public:
  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& /*domain*/,
                                                             QueuePairConfig /*config*/) override {
    return absl::UnimplementedError("");
  }
  Polled Poll(std::span<Completion> out) override {
    const size_t count = CopyAll(std::exchange(ready, {}), out.begin()) - out.begin();
    return {.count = count, .active = count > 0 || always_busy};
  }
  void Flush() override {}
  void Arm() override { ready = std::exchange(ready_when_armed, {}); }
  Sleep NextSleep() const override { return {.descriptor = {.fd = -1}}; }
  void Wake() override {}

  std::vector<Completion> ready;
  std::vector<Completion> ready_when_armed;
  bool always_busy = false;
};

class RecordingSink final : public CompletionSink {
 public:
  void Handle(std::span<const Completion> completions, int64_t /*time_ns*/) override {
    for (const Completion& completion : completions)
      slots.push_back(WorkTag::IndexOf(completion.id));
  }
  void FinishBatch() override { ++batches; }

  std::vector<uint32_t> slots;
  std::atomic<int> batches = 0;
};

class WorkerTest : public ::testing::Test {
 protected:
  WorkerTest() {
    worker_->Run([this] { worker_->AddSource(source_); });
  }

  ScriptedSource source_;
  RecordingSink first_;
  RecordingSink second_;
  const std::unique_ptr<Worker> worker_ = Need(Worker::Start({}));
};

TEST_F(WorkerTest, RoutesByTagAndDropsStaleCompletions) {
  worker_->Run([this] {
    const WorkTag stale = worker_->AddSink(first_);
    worker_->RemoveSink(stale);
    const WorkTag a = worker_->AddSink(first_);
    const WorkTag b = worker_->AddSink(second_);
    EXPECT_EQ(a.endpoint(), stale.endpoint());
    source_.ready = {{a.ReceiveId(1)},
                     {stale.ReceiveId(2)},
                     {WorkTag(999, 0).ReceiveId(3)},
                     {a.ReceiveId(4)},
                     {b.ReceiveId(5)}};
  });
  ASSERT_TRUE(Eventually([&] { return second_.batches == 1; }));
  EXPECT_THAT(first_.slots, ::testing::ElementsAre(1, 4));
  EXPECT_THAT(second_.slots, ::testing::ElementsAre(5));
  EXPECT_EQ(first_.batches, 1);
}

TEST_F(WorkerTest, PollsOnceMoreAfterArming) {
  worker_->Run([this] { source_.ready_when_armed = {{worker_->AddSink(first_).ReceiveId(1)}}; });
  EXPECT_TRUE(Eventually([&] { return first_.batches == 1; }));
}

TEST_F(WorkerTest, TakesCommandsUnderLoad) {
  worker_->Run([this] { source_.always_busy = true; });
  std::atomic<bool> ran = false;
  worker_->Post([&] { ran = true; });
  EXPECT_TRUE(Eventually([&] { return ran.load(); }));
}

TEST(Worker, IsPinnedToItsCpu) {
  const int cpu = AllowedCpus().back();
  std::vector<int> allowed;
  Need(Worker::Start({.cpu = cpu}))->Run([&] { allowed = AllowedCpus(); });
  EXPECT_THAT(allowed, ::testing::ElementsAre(cpu));
  EXPECT_THAT(Worker::Start({.cpu = CPU_SETSIZE}), IsInvalid("this process may use CPUs"));
}

}  // namespace
}  // namespace rdmad

#include "server/runtime/stream_pump.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <future>

namespace rdmad {
namespace {

// Waits again each time that it advances: for its signal, if it has one.
class CountingStream final : public StreamPump::Stream {
 public:
  CountingStream(StreamPump& pump, std::shared_ptr<StreamPump::Signal> signal,
                 Clock::time_point first_deadline = Clock::time_point::max())
      : pump_(pump), signal_(std::move(signal)), deadline_(first_deadline) {
    pump_.Post([this] { pump_.Await(*this); });
    AwaitAdvances(1);
  }

  void Advance() override {
    if (signal_) pump_.WakeOn(signal_, std::exchange(deadline_, Clock::time_point::max()));
    pump_.Await(*this);
    const std::lock_guard lock(mutex_);
    ++advances_;
    advanced_.notify_all();
  }

  int AwaitAdvances(int least) {
    std::unique_lock lock(mutex_);
    EXPECT_TRUE(
        advanced_.wait_for(lock, std::chrono::seconds(30), [&] { return advances_ >= least; }));
    return advances_;
  }

 private:
  StreamPump& pump_;
  const std::shared_ptr<StreamPump::Signal> signal_;
  Clock::time_point deadline_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  int advances_ = 0;
};

class StreamPumpTest : public testing::Test {
 protected:
  std::shared_ptr<StreamPump::Signal> NewSignal() {
    return std::make_shared<StreamPump::Signal>(*pump_);
  }
  template <typename... Arguments>
  CountingStream& NewStream(Arguments... arguments) {
    return *streams_.emplace_back(std::make_unique<CountingStream>(*pump_, arguments...));
  }

  // These outlive the pump.
  std::vector<std::unique_ptr<CountingStream>> streams_;
  std::unique_ptr<StreamPump> pump_ = *StreamPump::Start();
};

TEST_F(StreamPumpTest, ASignalAdvancesItsOwnStreamsAndNoOthers) {
  const auto busy = NewSignal();
  CountingStream& first = NewStream(busy);
  CountingStream& second = NewStream(busy);
  CountingStream& idle = NewStream(NewSignal());
  for (int raised = 1; raised <= 1000; ++raised) {
    busy->Raise();
    ASSERT_EQ(first.AwaitAdvances(raised + 1), raised + 1);
    ASSERT_EQ(second.AwaitAdvances(raised + 1), raised + 1);
  }
  EXPECT_EQ(idle.AwaitAdvances(1), 1);
}

TEST_F(StreamPumpTest, AStreamWithoutASignalAdvancesAfterEachTask) {
  CountingStream& stream = NewStream(nullptr);
  pump_->Post([] {});
  EXPECT_GE(stream.AwaitAdvances(2), 2);
}

TEST_F(StreamPumpTest, AnEarlyDeadlineDoesNotWaitForALateOne) {
  CountingStream& late = NewStream(NewSignal(), Clock::now() + std::chrono::hours(1));
  const Clock::time_point soon = Clock::now() + std::chrono::milliseconds(5);
  EXPECT_EQ(NewStream(NewSignal(), soon).AwaitAdvances(2), 2);
  EXPECT_GE(Clock::now(), soon);
  EXPECT_EQ(late.AwaitAdvances(1), 1);
}

TEST_F(StreamPumpTest, TheEndReachesStreamsThatWaitForASignal) {
  CountingStream& stream = NewStream(NewSignal());
  pump_->EndStreams(absl::UnavailableError("stopping"));
  EXPECT_EQ(stream.AwaitAdvances(2), 2);
}

TEST_F(StreamPumpTest, TasksKeepTheirOrderWhoeverTakesTheTurn) {
  constexpr int kThreads = 4, kTasks = 2000;
  std::array<int, kThreads> done{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int& count : done) {
      threads.emplace_back([&] {
        for (int i = 0; i < kTasks; ++i) {
          const auto post = i % 3 == 0 ? &StreamPump::Post : &StreamPump::PostAndHelp;
          (*pump_.*post)([&count, i] { count += count == i; });
        }
      });
    }
  }
  pump_.reset();
  for (const int count : done) EXPECT_EQ(count, kTasks);
}

TEST_F(StreamPumpTest, ATaskThatOffersHelpDoesNotNestATurn) {
  std::promise<bool> ran_after;
  bool outer_done = false;
  pump_->PostAndHelp([&] {
    pump_->PostAndHelp([&] { ran_after.set_value(outer_done); });
    outer_done = true;
  });
  EXPECT_TRUE(ran_after.get_future().get());
  pump_.reset();
}

}  // namespace
}  // namespace rdmad

#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/doorbell.h"
#include "dataplane/engines/engine.h"
#include "dataplane/worker/load_meter.h"
#include "dataplane/worker/priority.h"
#include "dataplane/worker/work_id.h"

namespace rdmad {

// Where an endpoint's completions go. Called on the worker.
class CompletionSink {
 public:
  virtual void Handle(std::span<const Completion> completions, int64_t time_ns) = 0;
  // Called once after all the Handle calls of a batch.
  virtual void FinishBatch() = 0;
  // See RetrySoon. Returns whether it has got anywhere.
  virtual bool Retry(bool /*is_last*/) { return false; }
  // See TickSoon.
  virtual void Tick() {}

 protected:
  ~CompletionSink() = default;
};

// A thread that serves many endpoints, and alone touches their queues. It polls while there is
// work, and after a bounded spin sleeps on its completion sources. It takes commands on every turn.
class Worker final : public WorkerContext {
 public:
  struct Config {
    // Unpinned if absent.
    std::optional<int> cpu;
    // How long to keep polling after the last sign of work.
    std::chrono::nanoseconds spin{};
    // Real-time, from 1, or 0 for none.
    int priority = 0;
  };

  static constexpr std::chrono::milliseconds kTickInterval{100};

  static absl::StatusOr<std::unique_ptr<Worker>> Start(const Config& config);
  ~Worker() override;

  // Nothing if it is not pinned.
  std::optional<uint32_t> numa_node() const { return numa_node_; }
  bool has_priority() const { return budget_.has_value(); }
  // Without its spinning and sleeping. For any thread.
  Clock::duration busy_time() const { return load_.Total(Clock::now()); }

  // Commands run in order, between turns. Post is for any thread, Run for any other than this one.
  void Post(std::function<void()> command);
  void Run(const std::function<void()>& step) override;

  // The rest is for commands.
  void AddSource(CompletionSource& source);
  void RemoveSource(CompletionSource& source);
  WorkTag AddSink(CompletionSink& sink);
  // Completions that still carry `tag` are dropped from now on.
  void RemoveSink(WorkTag tag);

  // These two are for a sink, in any of its calls too.

  // Calls its Retry in each turn, until that gets somewhere. The last call comes before the worker
  // sleeps, or when it has tried long enough.
  void RetrySoon(WorkTag tag);
  // Calls its Tick once, within kTickInterval.
  void TickSoon(WorkTag tag);

 private:
  struct SinkEntry {
    CompletionSink* sink = nullptr;
    WorkTag tag;
    bool in_batch = false;
    // Whether it is in `retrying_` and in `ticking_`.
    uint32_t retries_left = 0;
    bool ticks = false;
  };

  Worker(const Config& config, Doorbell doorbell);

  // The instruction budget finds the thread by this name.
  [[gnu::noinline]] void Loop();
  // Returns whether anything happened.
  bool Turn();
  bool RunCommands();
  bool RunRetries();
  void RunTicks();
  void Dispatch(std::span<const Completion> completions);
  void Sleep();

  const std::chrono::nanoseconds spin_;
  const Doorbell doorbell_;
  std::optional<uint32_t> numa_node_;
  LoadMeter load_;

  std::mutex commands_mutex_;
  std::vector<std::function<void()>> commands_;
  // Lets a turn skip the lock.
  std::atomic<bool> has_commands_ = false;
  // Lets Post skip the system call.
  std::atomic<bool> sleeping_ = false;

  // The thread's own.
  std::vector<std::function<void()>> running_;
  std::vector<CompletionSource*> sources_;
  std::array<Completion, kBatchSize> batch_;
  std::vector<pollfd> descriptors_;
  std::vector<SinkEntry> sinks_;
  std::vector<uint32_t> free_sinks_;
  // Of sinks. Each has room for all of them, and the last is for going through the others.
  std::vector<uint32_t> retrying_;
  std::vector<uint32_t> ticking_;
  std::vector<uint32_t> due_;
  Clock::time_point tick_at_;
  bool is_about_to_sleep_ = false;
  bool stopping_ = false;
  // Since it last slept.
  bool has_had_urgent_work_ = false;
  std::optional<PriorityBudget> budget_;

  std::thread thread_;
};

}  // namespace rdmad

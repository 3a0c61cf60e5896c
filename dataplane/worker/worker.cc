#include "dataplane/worker/worker.h"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <future>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/cpu_claims.h"
#include "base/status.h"
#include "base/thread.h"
#include "dataplane/memory/numa.h"
#include "dataplane/worker/idle_yield.h"

namespace rdmad {
namespace {

// The default of 50 us is longer than the shortest RNR timers.
constexpr int kTimerSlackNs = 1000;
// Or a busy worker would try a stalled endpoint in every turn.
constexpr uint32_t kMostRetries = 256;

absl::Status Pin(std::thread& thread, int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_SET(cpu, &set);
  if (pthread_setaffinity_np(thread.native_handle(), sizeof(set), &set) == 0) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("cannot pin a worker to CPU %d; this process may use CPUs %s", cpu,
                      absl::StrJoin(AllowedCpus(), ",")));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const Config& config) {
  RDMAD_ASSIGN_OR_RETURN(Doorbell doorbell, Doorbell::Create());
  std::unique_ptr<Worker> worker(new Worker(config, std::move(doorbell)));
  RDMAD_ASSIGN_OR_RETURN(worker->thread_, StartThread([self = worker.get()] { self->Loop(); }));
  pthread_setname_np(worker->thread_.native_handle(), "rdmad-worker");
  if (config.cpu) {
    RDMAD_RETURN_IF_ERROR(Pin(worker->thread_, *config.cpu));
    ClaimQuietestCpu({&*config.cpu, 1});
    worker->numa_node_ = NumaNodeOfCpu(*config.cpu);
  }
  if (config.priority == 0) return worker;
  if (const int error = SetPriority(worker->thread_.native_handle(), config.priority)) {
    return SystemError(
        error, absl::StrFormat("cannot give a worker real-time priority %d", config.priority),
        "raise `ulimit -r` or systemd's LimitRTPRIO to that, or leave the priority out");
  }
  return worker;
}

Worker::Worker(const Config& config, Doorbell doorbell)
    : spin_(config.spin), doorbell_(std::move(doorbell)) {
  if (config.priority > 0) budget_.emplace(config.priority);
}

Worker::~Worker() {
  Post([this] { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
}

void Worker::Post(std::function<void()> command) {
  {
    const std::lock_guard lock(commands_mutex_);
    commands_.push_back(std::move(command));
    has_commands_ = true;
  }
  if (sleeping_) doorbell_.Ring();
}

void Worker::Run(const std::function<void()>& step) {
  // Shared, because set_value may still be using the promise when the waiter returns.
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  Post([&step, done] {
    step();
    done->set_value();
  });
  finished.wait();
}

void Worker::AddSource(CompletionSource& source) {
  sources_.push_back(&source);
  // Or the next sleep would allocate.
  descriptors_.reserve(sources_.size() + 1);
}

void Worker::RemoveSource(CompletionSource& source) { std::erase(sources_, &source); }

WorkTag Worker::AddSink(CompletionSink& sink) {
  if (free_sinks_.empty()) {
    free_sinks_.push_back(sinks_.size());
    sinks_.push_back({.tag = WorkTag(sinks_.size(), 0)});
    for (auto* const list : {&retrying_, &ticking_, &due_}) list->reserve(sinks_.capacity());
  }
  SinkEntry& entry = sinks_[free_sinks_.back()];
  free_sinks_.pop_back();
  entry.sink = &sink;
  return entry.tag;
}

void Worker::RemoveSink(WorkTag tag) {
  sinks_[tag.endpoint()] = {.tag = tag.NextEpoch()};
  free_sinks_.push_back(tag.endpoint());
  std::erase(retrying_, tag.endpoint());
  std::erase(ticking_, tag.endpoint());
}

void Worker::RetrySoon(WorkTag tag) {
  if (std::exchange(sinks_[tag.endpoint()].retries_left, kMostRetries) == 0) {
    retrying_.push_back(tag.endpoint());
  }
}

void Worker::TickSoon(WorkTag tag) {
  if (std::exchange(sinks_[tag.endpoint()].ticks, true)) return;
  if (ticking_.empty()) tick_at_ = Clock::now() + kTickInterval;
  ticking_.push_back(tag.endpoint());
}

void Worker::Loop() {
  prctl(PR_SET_TIMERSLACK, kTimerSlackNs);
  // As of the last turn that was idle, or the last sleep.
  Clock::time_point now = Clock::now();
  std::optional<Clock::time_point> idle_since = now;
  const auto take_turn = [&] {
    if (!Turn()) return false;
    if (std::exchange(idle_since, std::nullopt)) load_.BeginWork(now);
    return true;
  };
  IdleYield yield;
  while (!stopping_) {
    if (budget_) budget_->NoteWork();
    if (take_turn()) continue;
    now = Clock::now();
    if (!idle_since) {
      idle_since = now;
      load_.EndWork(now);
    } else if (has_had_urgent_work_ && now - *idle_since < spin_) {
      yield.Offer(now);
    } else {
      for (CompletionSource* source : sources_) source->Arm();
      // What completed just before the arming raises no event.
      is_about_to_sleep_ = true;
      const bool is_active = take_turn();
      is_about_to_sleep_ = false;
      if (is_active) continue;
      Sleep();
      has_had_urgent_work_ = false;
      if (budget_) budget_->NoteWoken();
      now = Clock::now();
    }
  }
}

bool Worker::Turn() {
  bool active = false;
  for (CompletionSource* source : sources_) {
    const CompletionSource::Polled polled = source->Poll(batch_);
    if (polled.count > 0) Dispatch(std::span(batch_).first(polled.count));
    active |= polled.active;
    has_had_urgent_work_ |= polled.active && !polled.is_unhurried;
  }
  // What a callback has just sent goes out in this turn.
  bool has_run = RunCommands();
  if (!retrying_.empty()) has_run |= RunRetries();
  has_had_urgent_work_ |= has_run;
  if (!ticking_.empty()) RunTicks();
  for (CompletionSource* source : sources_) source->Flush();
  return active || has_run;
}

bool Worker::RunCommands() {
  if (!has_commands_.load(std::memory_order_relaxed)) return false;
  {
    const std::lock_guard lock(commands_mutex_);
    running_.swap(commands_);
    has_commands_ = false;
  }
  for (const auto& command : running_) command();
  running_.clear();
  return true;
}

bool Worker::RunRetries() {
  bool active = false;
  due_.swap(retrying_);
  for (const uint32_t index : due_) {
    const uint32_t left = std::exchange(sinks_[index].retries_left, 0) - 1;
    const bool is_last = left == 0 || is_about_to_sleep_;
    if (sinks_[index].sink->Retry(is_last)) {
      active = true;
    } else if (!is_last) {
      sinks_[index].retries_left = left;
      retrying_.push_back(index);
    }
  }
  due_.clear();
  return active;
}

void Worker::RunTicks() {
  if (Clock::now() < tick_at_) return;
  due_.swap(ticking_);
  for (const uint32_t index : due_) {
    sinks_[index].ticks = false;
    sinks_[index].sink->Tick();
  }
  due_.clear();
}

void Worker::Dispatch(std::span<const Completion> completions) {
  const int64_t time_ns = UnixNanos();
  std::array<SinkEntry*, kBatchSize> touched;
  size_t touched_count = 0;
  while (!completions.empty()) {
    const WorkTag tag = WorkTag::Of(completions.front().id);
    const auto is_other = [tag](const Completion& next) { return !tag.IsOf(next.id); };
    const size_t run =
        std::find_if(completions.begin(), completions.end(), is_other) - completions.begin();
    if (tag.endpoint() < sinks_.size()) {
      if (SinkEntry& entry = sinks_[tag.endpoint()]; entry.tag == tag && entry.sink != nullptr) {
        entry.sink->Handle(completions.first(run), time_ns);
        if (!std::exchange(entry.in_batch, true)) touched[touched_count++] = &entry;
      }
    }
    completions = completions.subspan(run);
  }
  for (SinkEntry* entry : std::span(touched).first(touched_count)) {
    entry->in_batch = false;
    entry->sink->FinishBatch();
  }
}

void Worker::Sleep() {
  descriptors_.assign({{.fd = doorbell_.fd(), .events = POLLIN}});
  Clock::time_point until = ticking_.empty() ? Clock::time_point::max() : tick_at_;
  if (budget_) until = std::min(until, budget_->wake_by());
  for (const CompletionSource* source : sources_) {
    const CompletionSource::Sleep sleep = source->NextSleep();
    descriptors_.push_back(sleep.descriptor);
    until = std::min(until, sleep.until);
  }

  sleeping_ = true;
  if (!has_commands_) PollUntil(descriptors_, until);
  sleeping_ = false;

  if (descriptors_[0].revents != 0) doorbell_.Clear();
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (descriptors_[i + 1].revents != 0) sources_[i]->Wake();
  }
}

}  // namespace rdmad

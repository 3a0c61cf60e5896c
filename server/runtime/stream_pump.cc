#include "server/runtime/stream_pump.h"

#include <pthread.h>
#include <sys/timerfd.h>

#include <array>

#include "absl/time/time.h"

namespace rdmad {
namespace {

thread_local bool is_in_pass = false;

}  // namespace

void StreamPump::Signal::Raise() {
  has_been_raised_ = true;
  if (raised_.exchange(true)) return;
  self_ = shared_from_this();
  // Once it is on the list, this may be gone.
  StreamPump& pump = pump_;
  next_ = pump.raised_;
  while (!pump.raised_.compare_exchange_weak(next_, this)) {
  }
  pump.doorbell_.Ring();
}

absl::StatusOr<std::unique_ptr<StreamPump>> StreamPump::Start() {
  RDMAD_ASSIGN_OR_RETURN(Doorbell doorbell, Doorbell::Create());
  UniqueFd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer.valid()) return SystemError(errno, "cannot create a timer");
  return std::unique_ptr<StreamPump>(new StreamPump(std::move(doorbell), std::move(timer)));
}

StreamPump::StreamPump(Doorbell doorbell, UniqueFd timer)
    : doorbell_(std::move(doorbell)), timer_(std::move(timer)), thread_([this] { Loop(); }) {}

StreamPump::~StreamPump() {
  Post([this] { stopping_ = true; });
  thread_.join();
  TakeSignals();
}

void StreamPump::Post(std::function<void()> task) {
  // The ring is under the lock, since the task may be the last that the pump's owner waits for.
  const std::lock_guard lock(tasks_mutex_);
  tasks_.push_back(std::move(task));
  doorbell_.Ring();
}

void StreamPump::PostAndHelp(std::function<void()> task) {
  if (is_in_pass || !pass_mutex_.try_lock()) return Post(std::move(task));
  const std::lock_guard pass(pass_mutex_, std::adopt_lock);
  {
    const std::lock_guard lock(tasks_mutex_);
    tasks_.push_back(std::move(task));
  }
  RunPass();
}

void StreamPump::EndStreams(absl::Status status) {
  Post([this, status = std::move(status)] {
    end_status_ = status;
    while (!waits_.empty()) Nudge(*waits_.begin()->first);
  });
}

void StreamPump::Await(Stream& stream) {
  Wait wait = std::exchange(next_wait_, {});
  if (wait.signal == nullptr) {
    ready_.insert(&stream);
    return;
  }
  wait.signal->waiters_.insert(&stream);
  if (wait.deadline != Clock::time_point::max()) deadlines_.emplace(wait.deadline, &stream);
  waits_[&stream] = std::move(wait);
}

void StreamPump::Nudge(Stream& stream) {
  const auto wait = waits_.extract(&stream);
  if (wait.empty()) return;
  wait.mapped().signal->waiters_.erase(&stream);
  deadlines_.erase({wait.mapped().deadline, &stream});
  ready_.insert(&stream);
}

void StreamPump::Forget(Stream& stream) {
  Nudge(stream);
  ready_.erase(&stream);
  advancing_.erase(&stream);
}

void StreamPump::Loop() {
  pthread_setname_np(pthread_self(), "rdmad-streams");
  while (!stopping_) {
    std::array descriptors = {pollfd{.fd = doorbell_.fd(), .events = POLLIN},
                              pollfd{.fd = timer_.get(), .events = POLLIN}};
    PollUntil(descriptors, Clock::time_point::max());
    if (descriptors[0].revents != 0) doorbell_.Clear();
    const std::lock_guard pass(pass_mutex_);
    RunPass();
  }
}

void StreamPump::RunPass() {
  is_in_pass = true;
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(tasks_mutex_);
    tasks.swap(tasks_);
  }
  for (const auto& task : tasks) task();
  TakeSignals();
  for (const auto now = Clock::now(); !deadlines_.empty() && deadlines_.begin()->first <= now;) {
    Nudge(*deadlines_.begin()->second);
  }
  for (advancing_.swap(ready_); !advancing_.empty();) {
    advancing_.extract(advancing_.begin()).value()->Advance();
    next_wait_ = {};
  }
  SetTimer();
  is_in_pass = false;
}

void StreamPump::TakeSignals() {
  for (Signal* next = raised_.exchange(nullptr); next != nullptr;) {
    const std::shared_ptr<Signal> signal = std::move(next->self_);
    next = signal->next_;
    signal->raised_ = false;
    while (!signal->waiters_.empty()) Nudge(**signal->waiters_.begin());
  }
}

// Setting it also takes back an expiry, and one that has come is always behind the next deadline.
void StreamPump::SetTimer() {
  const auto next = deadlines_.empty() ? Clock::time_point::max() : deadlines_.begin()->first;
  if (std::exchange(timer_at_, next) == next) return;
  itimerspec setting{};
  if (!deadlines_.empty()) {
    setting.it_value = absl::ToTimespec(absl::FromChrono(next.time_since_epoch()));
  }
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace rdmad

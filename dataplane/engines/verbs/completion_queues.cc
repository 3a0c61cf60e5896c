#include "dataplane/engines/verbs/completion_queues.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/polling.h"

namespace rdmad::verbs {
namespace {

// Enough for several default endpoints. Drivers add one entry and round up to a power of two.
constexpr uint32_t kFirstCapacity = 2047;
// What most hardware uses.
constexpr size_t kEntryBytes = 64;
// How often to poll a CQ that cannot wake the worker.
constexpr std::chrono::milliseconds kUnarmedPollInterval{10};

}  // namespace

absl::StatusOr<std::unique_ptr<CompletionQueues>> CompletionQueues::Create(
    ibv_context* context, uint32_t max_entries, const std::optional<DeviceClock>& clock,
    WorkerContext& worker) {
  ChannelHandle channel(ibv_create_comp_channel(context));
  if (channel == nullptr) return SystemError(errno, "cannot create a completion channel");
  RDMAD_RETURN_IF_ERROR(MakeNonBlocking(channel->fd));
  return std::unique_ptr<CompletionQueues>(
      new CompletionQueues(std::move(channel), max_entries, clock, worker));
}

absl::StatusOr<std::unique_ptr<CompletionQueues::Reservation>> CompletionQueues::Reserve(
    uint32_t entries, bool timed) {
  const std::lock_guard lock(mutex_);
  auto roomy = std::ranges::find_if(queues_, [&](const Queue& queue) {
    return queue.timed == timed && queue.capacity - queue.reserved >= entries;
  });
  if (roomy == queues_.end()) {
    RDMAD_RETURN_IF_ERROR(Open(entries, timed));
    roomy = std::prev(queues_.end());
  }
  roomy->reserved += entries;
  return std::make_unique<Reservation>(*this, roomy->handle.get(), entries);
}

absl::Status CompletionQueues::Open(uint32_t at_least, bool timed) {
  if (at_least > max_entries_) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the receive and send depths add up to %d, but a completion queue of this "
                        "device holds at most %d; lower them",
                        at_least, max_entries_));
  }
  const uint32_t wanted = queues_.empty() ? kFirstCapacity : 2 * queues_.back().capacity + 1;
  const uint32_t capacity = std::clamp(wanted, at_least, max_entries_);
  CompletionQueueHandle handle(timed ? CreateTimedQueue(channel_->context, capacity, channel_.get())
                                     : ibv_create_cq(channel_->context, static_cast<int>(capacity),
                                                     nullptr, channel_.get(), 0));
  if (handle == nullptr) {
    return PinningError(errno, "cannot create a completion queue", capacity * kEntryBytes);
  }
  worker_.Run([&] { polled_.push_back({handle.get(), timed}); });
  queues_.push_back({.handle = std::move(handle), .capacity = capacity, .timed = timed});
  return absl::OkStatus();
}

void CompletionQueues::Release(ibv_cq* queue, uint32_t entries) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(queues_, queue, [](const Queue& entry) { return entry.handle.get(); });
  found->reserved -= entries;
  if (found->reserved > 0) return;
  worker_.Run(
      [&] { std::erase_if(polled_, [&](const Polled& polled) { return polled.queue == queue; }); });
  // The worker may still read an event of this CQ; ibv_destroy_cq waits for its acknowledgement.
  queues_.erase(found);
}

size_t CompletionQueues::Poll(std::span<Completion> out) {
  const size_t room = std::min(out.size(), kBatchSize);
  size_t count = 0;
  // The first to be polled rotates, so that one busy CQ cannot starve the rest.
  for (size_t left = polled_.size(); left > 0 && count < room; --left) {
    if (++next_to_poll_ >= polled_.size()) next_to_poll_ = 0;
    const auto [queue, timed] = polled_[next_to_poll_];
    const std::span<Completion> rest = out.subspan(count, room - count);
    // The extended struct begins with the plain one.
    const size_t more =
        timed ? PollTimed(reinterpret_cast<ibv_cq_ex*>(queue), rest) : PollPlain(queue, rest);
    if (timed && more > 0) clock_->Convert(rest.first(more), UnixNanos());
    count += more;
  }
  return count;
}

void CompletionQueues::Arm() {
  armed_ = !channel_failed_;
  for (const Polled& polled : polled_) armed_ &= ibv_req_notify_cq(polled.queue, 0) == 0;
}

CompletionSource::Sleep CompletionQueues::NextSleep() const {
  if (!armed_) return {.descriptor = {.fd = -1}, .until = Clock::now() + kUnarmedPollInterval};
  return {.descriptor = {.fd = channel_->fd, .events = POLLIN}};
}

void CompletionQueues::Wake() {
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  while (ibv_get_cq_event(channel_.get(), &queue, &unused) == 0) ibv_ack_cq_events(queue, 1);
  // The channel of a device that has gone stays ready for ever, and the worker would never sleep.
  channel_failed_ = errno != EAGAIN && errno != EINTR;
}

}  // namespace rdmad::verbs

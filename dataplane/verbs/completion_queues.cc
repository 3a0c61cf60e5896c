#include "dataplane/verbs/completion_queues.h"

#include <endian.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/verbs/errors.h"

namespace rdmad::verbs {
namespace {

// Enough for several default endpoints. Drivers add one entry and round up to a power of two.
constexpr uint32_t kFirstCapacity = 2047;
// What most hardware uses.
constexpr size_t kEntryBytes = 64;
// How often to poll a CQ that cannot wake the worker.
constexpr std::chrono::milliseconds kUnarmedPollInterval{10};

CompletionStatus StatusOf(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
      return CompletionStatus::kFlushed;
    case IBV_WC_LOC_LEN_ERR:
    // How rxe reports it. Otherwise this means a malformed request, and we post none.
    case IBV_WC_LOC_QP_OP_ERR:
      return CompletionStatus::kMessageTooLarge;
    case IBV_WC_REM_INV_REQ_ERR:
      return CompletionStatus::kRefusedByPeer;
    case IBV_WC_REM_OP_ERR:
      return CompletionStatus::kFailedAtPeer;
    case IBV_WC_RETRY_EXC_ERR:
      return CompletionStatus::kRetriesExceeded;
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return CompletionStatus::kRnrRetriesExceeded;
    default:
      return CompletionStatus::kOtherFault;
  }
}

Completion CompletionOf(const ibv_wc& raw) {
  // Of a failed completion only the ID and the status mean anything.
  if (raw.status != IBV_WC_SUCCESS) [[unlikely]] {
    return {
        .id = raw.wr_id, .status = StatusOf(raw.status), .detail = ibv_wc_status_str(raw.status)};
  }
  const bool has_immediate = (raw.wc_flags & IBV_WC_WITH_IMM) != 0;
  return {.id = raw.wr_id,
          .length = raw.byte_len,
          .immediate = has_immediate ? be32toh(raw.imm_data) : 0,
          .has_immediate = has_immediate};
}

}  // namespace

absl::StatusOr<std::unique_ptr<CompletionQueues>> CompletionQueues::Create(ibv_context* context,
                                                                           uint32_t max_entries,
                                                                           WorkerContext& worker) {
  ChannelHandle channel(ibv_create_comp_channel(context));
  if (channel == nullptr) return SystemError(errno, "cannot create a completion channel");
  RDMAD_RETURN_IF_ERROR(MakeNonBlocking(channel->fd));
  return std::unique_ptr<CompletionQueues>(
      new CompletionQueues(std::move(channel), max_entries, worker));
}

absl::StatusOr<std::unique_ptr<CompletionQueues::Reservation>> CompletionQueues::Reserve(
    uint32_t entries) {
  const std::lock_guard lock(mutex_);
  auto roomy = std::ranges::find_if(
      queues_, [&](const Queue& queue) { return queue.capacity - queue.reserved >= entries; });
  if (roomy == queues_.end()) {
    RDMAD_RETURN_IF_ERROR(Open(entries));
    roomy = std::prev(queues_.end());
  }
  roomy->reserved += entries;
  return std::make_unique<Reservation>(*this, roomy->handle.get(), entries);
}

absl::Status CompletionQueues::Open(uint32_t at_least) {
  if (at_least > max_entries_) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the receive and send depths add up to %d, but a completion queue of this "
                        "device holds at most %d; lower them",
                        at_least, max_entries_));
  }
  const uint32_t wanted = queues_.empty() ? kFirstCapacity : 2 * queues_.back().capacity + 1;
  const uint32_t capacity = std::clamp(wanted, at_least, max_entries_);
  CompletionQueueHandle handle(
      ibv_create_cq(channel_->context, static_cast<int>(capacity), nullptr, channel_.get(), 0));
  if (handle == nullptr) {
    return PinningError(errno, "cannot create a completion queue", capacity * kEntryBytes);
  }
  worker_.Run([&] { polled_.push_back(handle.get()); });
  queues_.push_back({.handle = std::move(handle), .capacity = capacity});
  return absl::OkStatus();
}

void CompletionQueues::Release(ibv_cq* queue, uint32_t entries) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(queues_, queue, [](const Queue& entry) { return entry.handle.get(); });
  found->reserved -= entries;
  if (found->reserved > 0) return;
  worker_.Run([&] { std::erase(polled_, queue); });
  // The worker may still read an event of this CQ; ibv_destroy_cq waits for its acknowledgement.
  queues_.erase(found);
}

size_t CompletionQueues::Poll(std::span<Completion> out) {
  std::array<ibv_wc, kBatchSize> raw;
  const size_t room = std::min(out.size(), raw.size());
  size_t count = 0;
  // The first to be polled takes turns, so that one busy CQ cannot starve the rest.
  for (size_t left = polled_.size(); left > 0 && count < room; --left) {
    if (++next_to_poll_ >= polled_.size()) next_to_poll_ = 0;
    // A CQ that cannot be polled also raises an asynchronous event, which fails its queue pairs.
    count += std::max(0, ibv_poll_cq(polled_[next_to_poll_], room - count, &raw[count]));
  }
  std::transform(raw.begin(), raw.begin() + count, out.begin(), CompletionOf);
  return count;
}

void CompletionQueues::Arm() {
  armed_ = !channel_failed_;
  for (ibv_cq* queue : polled_) armed_ &= ibv_req_notify_cq(queue, 0) == 0;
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

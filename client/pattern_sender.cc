#include "client/pattern_sender.h"

#include <algorithm>

#include "client/pattern.h"
#include "dataplane/base/status.h"

namespace rdmad {
namespace {

// Fits the cache, and an ordinary user's limit on locked memory.
constexpr size_t kBufferBytes = 1 << 20;
constexpr size_t kMostBatches = PatternSender::kMostInFlight / kBatchSize;
// At a set rate, a batch is at most this fraction of a second's frames.
constexpr uint64_t kBatchesPerSecond = 1000;

}  // namespace

absl::StatusOr<std::unique_ptr<PatternSender>> PatternSender::Create(Endpoint& endpoint,
                                                                     const Plan& plan) {
  std::unique_ptr<PatternSender> sender(new PatternSender(endpoint, plan));
  const size_t fitting = kBufferBytes / std::max<size_t>(plan.frame_bytes, 1);
  sender->batch_count_ = std::clamp<size_t>(fitting, plan.count > 1 ? 2 : 1, kMostBatches);
  const size_t wanted = std::min<uint64_t>(fitting / kMostBatches,
                                           plan.rate.value_or(UINT64_MAX) / kBatchesPerSecond);
  sender->batch_frames_ = std::clamp<size_t>(wanted, 1, kBatchSize);
  sender->messages_.resize(sender->batch_count_ * sender->batch_frames_);
  RDMAD_ASSIGN_OR_RETURN(sender->buffer_,
                         endpoint.AllocateSendBuffer(sender->messages_.size() * plan.frame_bytes));
  return sender;
}

absl::Status PatternSender::Run() {
  const Clock::time_point start = Clock::now();
  for (uint64_t sent = 0; sent < plan_.count; sent += batch_frames_) {
    const std::chrono::duration<double> due(plan_.rate ? 1.0 * sent / *plan_.rate : 0);
    if (!WaitForTurn(start + std::chrono::duration_cast<Clock::duration>(due))) break;
    const auto batch = Fill(sent, std::min<uint64_t>(batch_frames_, plan_.count - sent));
    absl::Status queued =
        endpoint_.Send(batch, [this](absl::Status outcome) { Finish(std::move(outcome)); });
    if (!queued.ok()) Finish(std::move(queued));
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return in_flight_ == 0; });
  return failure_;
}

void PatternSender::Abort(absl::Status cause) {
  const std::lock_guard lock(mutex_);
  failure_.Update(std::move(cause));
  changed_.notify_all();
}

// Batches end in order, so with one fewer in flight the oldest one's memory is free.
bool PatternSender::WaitForTurn(Clock::time_point not_before) {
  std::unique_lock lock(mutex_);
  if (plan_.rate) changed_.wait_until(lock, not_before, [this] { return !failure_.ok(); });
  changed_.wait(lock, [this] { return !failure_.ok() || in_flight_ < batch_count_; });
  if (!failure_.ok()) return false;
  ++in_flight_;
  return true;
}

std::span<const Message> PatternSender::Fill(uint64_t first_frame, size_t count) {
  const size_t first = first_frame % messages_.size();
  for (size_t i = 0; i < count; ++i) {
    const uint32_t immediate = PatternImmediate(first_frame + i, plan_.channel);
    const auto payload =
        buffer_->bytes().subspan((first + i) * plan_.frame_bytes, plan_.frame_bytes);
    FillPattern(immediate, payload);
    messages_[first + i] = buffer_->MessageOf(payload, immediate);
  }
  return std::span(messages_).subspan(first, count);
}

void PatternSender::Finish(absl::Status outcome) {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  failure_.Update(std::move(outcome));
  changed_.notify_all();
}

}  // namespace rdmad

#include "client/cli/emulators/frame_sender.h"

#include <algorithm>

#include "base/status.h"
#include "dataplane/endpoint_checks.h"
#include "dataplane/message.h"

namespace rdmad {
namespace {

// Fits the cache, and an ordinary user's limit on locked memory.
constexpr size_t kBufferBytes = 2 << 20;
constexpr size_t kMostBatches = FrameSender::kMostInFlight / kBatchSize;
// A frame goes out up to this early, to share a batch with the one before.
constexpr std::chrono::milliseconds kLeeway{1};

}  // namespace

absl::StatusOr<std::unique_ptr<FrameSender>> FrameSender::Create(Endpoint& endpoint,
                                                                 FrameSource& source,
                                                                 uint32_t longest_frame) {
  std::unique_ptr<FrameSender> sender(new FrameSender(endpoint, source));
  const size_t longest = std::max<size_t>(longest_frame, 1);
  sender->batch_bytes_ = std::clamp(kBufferBytes / kMostBatches, longest, longest * kBatchSize);
  sender->batch_count_ = std::clamp<size_t>(kBufferBytes / sender->batch_bytes_, 2, kMostBatches);
  sender->messages_.resize(sender->batch_count_ * kBatchSize);
  RDMAD_ASSIGN_OR_RETURN(sender->buffer_,
                         endpoint.AllocateSendBuffer(sender->batch_count_ * sender->batch_bytes_));
  return sender;
}

absl::Status FrameSender::Run() {
  const EndpointStatus status = endpoint_.status();
  RDMAD_RETURN_IF_ERROR(CheckCanSend(status, 0));
  remote_ = *status.remote;
  source_.Begin(status.local);
  RDMAD_ASSIGN_OR_RETURN(next_, source_.Next());
  std::unique_lock lock(mutex_);
  start_ = Clock::now();
  for (SendWhatIsDue(); in_flight_ > 0 || can_send(); SendWhatIsDue()) {
    if (can_send()) {
      changed_.wait_until(lock, start_ + next_->due);
    } else {
      changed_.wait(lock);
    }
  }
  return failure_;
}

void FrameSender::Abort(absl::Status cause) {
  const std::lock_guard lock(mutex_);
  failure_.Update(std::move(cause));
  changed_.notify_all();
}

// Batches end in order, so with one fewer in flight the oldest one's memory is free.
void FrameSender::SendWhatIsDue() {
  while (can_send() && start_ + next_->due <= Clock::now()) {
    failure_ = SendBatch(batches_sent_++ % batch_count_, Clock::now() - start_ + kLeeway);
    in_flight_ += failure_.ok();
  }
}

absl::Status FrameSender::SendBatch(size_t place, std::chrono::nanoseconds due) {
  std::span<std::byte> room = buffer_->bytes().subspan(place * batch_bytes_, batch_bytes_);
  const std::span<Message> messages = std::span(messages_).subspan(place * kBatchSize, kBatchSize);
  size_t count = 0;
  while (next_ && count < messages.size() && next_->length <= room.size() && next_->due <= due) {
    source_.Fill(room.first(next_->length));
    Message& message = messages[count++] =
        buffer_->MessageOf(room.first(next_->length), next_->immediate);
    if (next_->remote_offset) {
      message.operation = Operation::kWrite;
      message.rkey = remote_.rkey.value_or(0);
      message.remote_address = remote_.iova + *next_->remote_offset;
    }
    room = room.subspan(next_->length);
    RDMAD_ASSIGN_OR_RETURN(next_, source_.Next());
  }
  if (count == 0) return absl::AbortedError("the frames to send changed while they were read");
  return endpoint_.Send(messages.first(count),
                        [this](const SendOutcome& outcome) { Finish(outcome.status); });
}

void FrameSender::Finish(absl::Status outcome) {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  failure_.Update(std::move(outcome));
  SendWhatIsDue();
  if (in_flight_ < batch_count_) changed_.notify_all();
}

}  // namespace rdmad

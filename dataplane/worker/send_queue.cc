#include "dataplane/worker/send_queue.h"

#include <algorithm>
#include <array>

#include "base/status.h"

namespace rdmad {

void SendQueue::Add(std::span<const Message> messages, SendDone done) {
  batches_.push_back({.first = added_, .messages = messages, .done = std::move(done)});
  added_ += messages.size();
}

absl::Status SendQueue::Post(QueuePair& queue_pair, WorkTag tag) {
  std::array<SendRequest, kBatchSize> chain;
  while (posting_ < batches_.size() && outstanding() < depth_) {
    const Batch& batch = batches_[posting_];
    const size_t count =
        std::min<uint64_t>({batch.end() - posted_, depth_ - outstanding(), chain.size()});
    for (size_t i = 0; i < count; ++i, ++posted_) {
      const Message& message = batch.messages[posted_ - batch.first];
      chain[i] = {.id = tag.SendId(posted_),
                  .ranges = message.ranges().data(),
                  .range_count = static_cast<uint32_t>(message.ranges().size()),
                  .length = static_cast<uint32_t>(message.length()),
                  .remote_address = message.remote_address,
                  .rkey = message.rkey,
                  .immediate = message.immediate.value_or(0),
                  .operation = message.operation,
                  .has_immediate = message.immediate.has_value(),
                  .signalled = i + 1 == count};
    }
    if (posted_ == batch.end()) ++posting_;
    RDMAD_RETURN_IF_ERROR(queue_pair.PostSends(std::span(chain).first(count)));
  }
  return absl::OkStatus();
}

void SendQueue::Complete(uint64_t id) {
  reaped_ = NumberOf(id) + 1;
  while (!batches_.empty() && acknowledged_ < reaped_) {
    Batch& batch = batches_.front();
    const uint64_t end = std::min(reaped_, batch.end());
    for (; acknowledged_ < end; ++acknowledged_) {
      const Message& message = batch.messages[acknowledged_ - batch.first];
      const bool read = message.operation == Operation::kRead;
      (read ? read_byte_count_ : byte_count_).Add(message.length());
      message_count_.Add(!read);
    }
    if (end < batch.end()) break;

    const SendDone done = std::move(batch.done);
    const SendOutcome outcome{.acknowledged = batch.messages.size()};
    batches_.pop_front();
    --posting_;
    done(outcome);
  }
}

void SendQueue::FailAll(const absl::Status& cause) {
  posting_ = 0;
  for (const Batch& batch : std::exchange(batches_, {})) {
    // A message may have arrived although its acknowledgement did not.
    const uint64_t acknowledged = std::clamp(acknowledged_, batch.first, batch.end());
    const uint64_t posted = std::clamp(posted_, batch.first, batch.end());
    batch.done({.status = WithContext(posted > batch.first ? "outcome unknown" : "not sent", cause),
                .acknowledged = acknowledged - batch.first,
                .unknown = posted - acknowledged});
  }
}

}  // namespace rdmad

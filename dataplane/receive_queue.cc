#include "dataplane/receive_queue.h"

#include <algorithm>
#include <array>

#include "dataplane/base/status.h"

namespace rdmad {

ReceiveQueue::ReceiveQueue(FrameLog& log, Framer& framer, uint32_t lkey, uint32_t depth,
                           FrameCallbacks callbacks)
    : log_(log),
      framer_(framer),
      layout_(log.layout()),
      stride_(layout_.stride()),
      lkey_(lkey),
      depth_(depth),
      callbacks_(std::move(callbacks)) {}

void ReceiveQueue::Restart() {
  posted_ = received_;
  next_slot_ = posted_ % layout_.slot_count;
  failed_ = 0;
  framer_.Restart();
}

void ReceiveQueue::Publish() {
  const uint64_t first = log_.end();
  if (first == received_) return;
  byte_count_.Add(std::exchange(unpublished_bytes_, 0));
  if (log_.PublishBefore(received_) && callbacks_.wake_readers) callbacks_.wake_readers();
  if (!callbacks_.on_frame) return;
  for (uint64_t sequence = first; sequence < received_; ++sequence) {
    const Frame& frame = log_.entry(sequence);
    callbacks_.on_frame(sequence, frame, log_.PayloadOf(frame));
  }
}

absl::Status ReceiveQueue::Refill(QueuePair& queue_pair, WorkTag tag) {
  if (outstanding() == depth_) return absl::OkStatus();
  const uint64_t target = log_.Claim(received_ + depth_);

  std::byte* const slots = log_.slots().data();
  std::array<ReceiveRequest, kBatchSize> requests;
  while (posted_ < target) {
    const auto batch = std::span(requests).first(std::min<uint64_t>(target - posted_, kBatchSize));
    for (ReceiveRequest& request : batch) {
      request = {.id = tag.ReceiveId(next_slot_),
                 .data = slots + next_slot_ * stride_,
                 .length = layout_.slot_bytes,
                 .lkey = lkey_};
      if (++next_slot_ == layout_.slot_count) next_slot_ = 0;
    }
    posted_ += batch.size();
    RDMAD_RETURN_IF_ERROR(queue_pair.PostReceives(batch));
  }
  if (outstanding() == 0) framer_.RunDry();
  return absl::OkStatus();
}

}  // namespace rdmad

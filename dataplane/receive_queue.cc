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

void ReceiveQueue::TakeDatagrams(DatagramFramer& datagrams) {
  datagrams_ = &datagrams;
  order_.emplace(layout_.slot_count);
}

void ReceiveQueue::Restart() {
  posted_ = received_;
  next_place_ = posted_ % layout_.slot_count;
  failed_ = 0;
  framer_.Restart();
  if (datagrams_ != nullptr) datagrams_->Restart();
}

void ReceiveQueue::CompleteDatagram(const Completion& completion, int64_t time_ns) {
  const uint32_t slot = WorkTag::IndexOf(completion.id);
  if (const auto length = datagrams_->Enter(received_, completion, slot * stride_, time_ns)) {
    unpublished_bytes_ += *length;
    order_->Move(slot, received_++ % layout_.slot_count);
  } else {
    // It is the next to be posted.
    next_place_ = --posted_ % layout_.slot_count;
    order_->Move(slot, next_place_);
  }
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
      const uint32_t slot = order_ ? order_->SlotAt(next_place_) : next_place_;
      request = {.id = tag.ReceiveId(slot),
                 .data = slots + slot * stride_,
                 .length = layout_.slot_bytes,
                 .lkey = lkey_};
      if (++next_place_ == layout_.slot_count) next_place_ = 0;
    }
    posted_ += batch.size();
    RDMAD_RETURN_IF_ERROR(queue_pair.PostReceives(batch));
  }
  if (outstanding() == 0) framer_.RunDry();
  return absl::OkStatus();
}

}  // namespace rdmad

#include "dataplane/worker/receiver.h"

namespace rdmad {

void Receiver::Publish(bool all_events) {
  const uint64_t first = log_.end();
  bool wakes = false;
  if (first != received_) {
    byte_count_.Add(std::exchange(unpublished_bytes_, 0));
    last_frame_ns_.store(batch_time_ns_, std::memory_order_relaxed);
    wakes = log_.PublishBefore(received_);
  }
  wakes |= log_.PublishEvents(all_events);
  if (wakes && callbacks_.wake_readers) callbacks_.wake_readers();
  if (!callbacks_.on_frame) return;
  for (uint64_t sequence = first; sequence < received_; ++sequence) {
    const Frame& frame = log_.entry(sequence);
    callbacks_.on_frame(sequence, frame, log_.PayloadOf(frame));
  }
}

}  // namespace rdmad

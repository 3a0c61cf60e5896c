#pragma once

#include <functional>

#include "base/counter.h"
#include "dataplane/endpoint.h"
#include "dataplane/engines/engine.h"
#include "dataplane/framing/datagram_framer.h"
#include "dataplane/framing/framer.h"
#include "dataplane/worker/slot_marks.h"
#include "dataplane/worker/slot_order.h"
#include "dataplane/worker/work_id.h"

namespace rdmad {

// Turns receive completions into frames, and keeps the receive queue full. Receives complete in
// order, so slots are used in turn: frame n is at place n modulo their number, and posting a slot
// retires the oldest frame. While a reader holds that frame the queue runs dry, and the sender is
// told to wait. For the worker alone, but for the last two getters.
class ReceiveQueue {
 public:
  ReceiveQueue(FrameLog& log, Framer& framer, uint32_t lkey, uint32_t depth,
               FrameCallbacks callbacks);

  // For UDP, before anything is posted: `datagrams` makes the frames instead.
  void TakeDatagrams(DatagramFramer& datagrams);

  // Before anything is posted, for a device with Quirks::hides_writes.
  void MarkSlots(uint64_t seed) { marks_.emplace(seed, log_.pages().count > 0); }

  // Forgets the receives that were posted.
  void Restart();

  // Takes the receives that succeeded from the front of `completions`, and returns the rest.
  std::span<const Completion> Complete(std::span<const Completion> completions, int64_t time_ns) {
    return marks_ ? CompleteByMarks(completions, time_ns) : CompleteAsTold(completions, time_ns);
  }
  void CompleteWithoutFrame() { ++failed_; }
  void NoteLoss(const Loss& loss);
  // For an engine that drops what comes while no receive is posted, and says nothing.
  void SuspectWhenDry() { suspects_when_dry_ = true; }
  bool has_counter() const {
    return datagrams_ ? datagrams_->has_counter() : framer_.has_counter();
  }

  // Readers are told of the connection by AnnouncePeer, or before its first frame.
  void ExpectPeer(const Gid& peer);
  void AnnouncePeer();
  FrameLog& log() const { return log_; }
  uint64_t next_sequence() const { return received_; }

  // See EventWriter for `all_events`.
  void Publish(bool all_events = false);
  absl::Status Refill(QueuePair& queue_pair, WorkTag tag);
  // Whether held frames have kept the last Refill from filling the queue.
  bool is_short() const { return is_short_; }

  uint32_t slot_bytes() const { return layout_.slot_bytes; }
  uint64_t outstanding() const { return posted_ - received_ - failed_; }
  uint64_t byte_count() const { return byte_count_.value(); }
  // By the host's clock, and 0 for never.
  int64_t last_frame_ns() const { return last_frame_ns_; }

 private:
  std::span<const Completion> CompleteAsTold(std::span<const Completion> completions,
                                             int64_t time_ns);
  std::span<const Completion> CompleteByMarks(std::span<const Completion> completions,
                                              int64_t time_ns);
  void CompleteDatagram(const Completion& completion, int64_t time_ns);
  // Fills `requests` for the next places.
  template <typename SlotAt>
  void Describe(std::span<ReceiveRequest> requests, WorkTag tag, SlotAt slot_at);

  FrameLog& log_;
  Framer& framer_;
  const SlotLayout layout_;
  const uint64_t stride_;
  const uint32_t lkey_;
  const uint32_t depth_;
  const FrameCallbacks callbacks_;
  // These two are for UDP. Otherwise each slot is at the place of its own number.
  DatagramFramer* datagrams_ = nullptr;
  std::optional<SlotOrder> order_;
  std::optional<SlotMarks> marks_;

  // Sequence numbers: of the next frame, and of the frame that the next receive posted is for.
  uint64_t received_;
  uint64_t posted_;
  uint32_t next_place_;
  // Receives that ended without a frame since Restart.
  uint64_t failed_ = 0;
  bool is_short_ = false;
  bool expects_peer_ = false;
  bool suspects_when_dry_ = false;
  bool is_dry_ = false;
  uint64_t unpublished_bytes_ = 0;
  Counter byte_count_;
  int64_t batch_time_ns_ = 0;
  std::atomic<int64_t> last_frame_ns_ = 0;
};

}  // namespace rdmad

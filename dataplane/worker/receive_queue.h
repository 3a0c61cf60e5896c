#pragma once

#include <functional>

#include "dataplane/framing/datagram_framer.h"
#include "dataplane/framing/framer.h"
#include "dataplane/worker/receiver.h"
#include "dataplane/worker/slot_marks.h"
#include "dataplane/worker/slot_order.h"

namespace rdmad {

// Turns receive completions into frames, and keeps the receive queue full. Receives complete in
// order, so slots are used in turn: frame n is at place n modulo their number, and posting a slot
// retires the oldest frame. While a reader holds that frame the queue runs dry, and the sender is
// told to wait.
class ReceiveQueue final : public Receiver {
 public:
  ReceiveQueue(FrameLog& log, Framer& framer, uint32_t lkey, uint32_t depth,
               FrameCallbacks callbacks);

  // For UDP, before anything is posted: `datagrams` makes the frames instead.
  void TakeDatagrams(DatagramFramer& datagrams);

  // Before anything is posted, for a device with Quirks::hides_writes.
  void MarkSlots(uint64_t seed) { marks_.emplace(seed, log().pages().count > 0); }

  // For an engine that drops what comes while no receive is posted, and says nothing.
  void SuspectWhenDry() { suspects_when_dry_ = true; }
  bool has_counter() const {
    return datagrams_ ? datagrams_->has_counter() : framer_.has_counter();
  }

  std::span<const Completion> Complete(std::span<const Completion> completions,
                                       int64_t time_ns) override {
    return marks_ ? CompleteByMarks(completions, time_ns) : CompleteAsTold(completions, time_ns);
  }
  void CompleteWithoutFrame() override { ++failed_; }
  void NoteLoss(const Loss& loss) override;
  absl::Status Refill(QueuePair& queue_pair, WorkTag tag) override;
  bool is_short() const override { return is_short_; }
  uint64_t outstanding() const override { return posted_ - next_sequence() - failed_; }
  uint32_t receive_bytes() const override { return layout_.slot_bytes; }
  void Restart() override;
  void ExpectPeer(const Gid& peer) override;

 private:
  std::span<const Completion> CompleteAsTold(std::span<const Completion> completions,
                                             int64_t time_ns);
  std::span<const Completion> CompleteByMarks(std::span<const Completion> completions,
                                              int64_t time_ns);
  void CompleteDatagram(const Completion& completion, int64_t time_ns);
  // Fills `requests` for the next places, which must not wrap.
  template <typename SlotAt>
  void Describe(std::span<ReceiveRequest> requests, WorkTag tag, SlotAt slot_at);

  Framer& framer_;
  const SlotLayout layout_;
  const uint64_t stride_;
  const uint32_t lkey_;
  const uint32_t depth_;
  // These two are for UDP. Otherwise each slot is at the place of its own number.
  DatagramFramer* datagrams_ = nullptr;
  std::optional<SlotOrder> order_;
  std::optional<SlotMarks> marks_;

  // The sequence number of the frame that the next receive posted is for.
  uint64_t posted_;
  uint32_t next_place_;
  // Receives that ended without a frame since Restart.
  uint64_t failed_ = 0;
  bool is_short_ = false;
  bool suspects_when_dry_ = false;
  bool is_dry_ = false;
};

}  // namespace rdmad

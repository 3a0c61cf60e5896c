#pragma once

#include <optional>

#include "absl/status/status.h"
#include "dataplane/base/ring.h"
#include "dataplane/engine/engine.h"
#include "dataplane/soft/counters.h"
#include "dataplane/soft/packet.h"

namespace rdmad::soft {

// The receiving half of an RC queue pair: places packets in order into posted receives, and decides
// what to answer. It does no I/O and reads no clock. For one thread.
class Responder {
 public:
  // How long a message whose sender asked for no acknowledgement waits to share one with others.
  static constexpr std::chrono::microseconds kAckDelay{500};

  Responder(uint32_t depth, uint8_t rnr_timer_code, Ring<Completion>& completions,
            QueuePairCounters& counters);

  void Start(Psn first_psn, uint32_t mtu_bytes);
  // Completes every posted receive as flushed.
  void FlushAll();
  void Reset();

  size_t posted() const { return receives_.size(); }
  void Post(const ReceiveRequest& request) { receives_.Push(request); }

  // Returns false if the request breaks the connection. Then a NAK is owed, and the cause is in a
  // completion or in failure().
  bool Handle(const Packet& request, Clock::time_point now);
  const absl::Status& failure() const { return failure_; }

  // When an answer is due; max() if none is owed.
  Clock::time_point reply_due() const { return state_.reply_due; }
  // One answer for all requests handled so far, without its destination. A NAK may still be due.
  Packet TakeReply();

 private:
  struct State {
    Psn expected;
    uint32_t mtu_bytes = 0;
    uint64_t packets = 0;
    uint32_t messages = 0;
    // Of the message in progress. Its first packet is a full MTU, so 0 means between messages.
    uint32_t placed_bytes = 0;
    Clock::time_point reply_due = Clock::time_point::max();
    std::optional<uint8_t> owed_nak;
    bool advanced_since_reply = false;
    // One NAK makes the requester go back; one for each packet still in flight would be a storm.
    bool gap_reported = false;
  };

  absl::Status CheckValid(const Packet& request) const;
  bool Place(const Packet& request, Clock::time_point now);
  void OweReply(Clock::time_point due) { state_.reply_due = std::min(state_.reply_due, due); }
  void OweNak(uint8_t syndrome, Clock::time_point now);

  const uint8_t rnr_timer_code_;
  Ring<Completion>& completions_;
  QueuePairCounters& counters_;
  Ring<ReceiveRequest> receives_;
  State state_;
  absl::Status failure_;
};

}  // namespace rdmad::soft

#pragma once

#include <optional>

#include "dataplane/engines/soft/assembler.h"

namespace rdmad::soft {

// The receiving half of an RC queue pair: lets requests through in order, and decides what to
// answer. It does no I/O and reads no clock. For one thread.
class Responder {
 public:
  // How long a message whose sender asked for no acknowledgement waits to share one with others.
  static constexpr std::chrono::microseconds kAckDelay{500};

  Responder(Assembler& assembler, uint8_t rnr_timer_code, QueuePairCounters& counters);

  void Start(Psn first_psn, uint32_t mtu_bytes);
  // Gives up the READs that it has not answered.
  void StopReading() { reads_.Clear(); }
  void Reset();
  bool has_advanced() const { return state_.packets > 0; }

  // Returns false if the request breaks the connection. Then a NAK is owed, and the cause is in a
  // completion or in failure().
  bool Handle(const Packet& request, Clock::time_point now);
  const absl::Status& failure() const { return failure_; }

  // When an answer is due; max() if none is owed.
  Clock::time_point reply_due() const {
    return reads_.empty() ? state_.reply_due : Clock::time_point::min();
  }
  // Without its destination: a packet of a READ's data, or else one answer for all requests handled
  // so far. More may still be due.
  Packet TakeReply();

 private:
  struct State {
    Psn expected;
    uint32_t mtu_bytes = 0;
    uint64_t packets = 0;
    uint32_t messages = 0;
    Clock::time_point reply_due = Clock::time_point::max();
    std::optional<uint8_t> owed_nak;
    bool advanced_since_reply = false;
    // One NAK makes the requester go back; one for each packet still in flight would be a storm.
    bool gap_reported = false;
  };

  // What is left to send of a READ.
  struct Read {
    Psn psn;
    std::span<const std::byte> rest;
    bool begun = false;
  };

  void HandleOutOfSequence(const Packet& request, Clock::time_point now);
  bool HandleRead(const Packet& request, Clock::time_point now);
  void RepeatRead(const Packet& request);
  bool Refuse(Refusal refusal, const Packet& request, Clock::time_point now);
  void Advance(uint32_t packets);
  Packet TakeReadResponse();
  void OweReply(Clock::time_point due) { state_.reply_due = std::min(state_.reply_due, due); }
  void OweNak(uint8_t syndrome, Clock::time_point now);

  Assembler& assembler_;
  const uint8_t rnr_timer_code_;
  QueuePairCounters& counters_;
  Ring<Read> reads_{kMostPeerReads};
  State state_;
  absl::Status failure_;
};

}  // namespace rdmad::soft

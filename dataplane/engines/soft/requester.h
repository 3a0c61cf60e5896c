#pragma once

#include <array>

#include "base/ring.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/soft/counters.h"
#include "dataplane/engines/soft/offload_trial.h"
#include "dataplane/engines/soft/packet.h"

namespace rdmad::soft {

// The sending half of a queue pair: cuts messages into packets, and on RC goes back to the first
// unacknowledged one after a loss. It does no I/O and reads no clock. For one thread.
class Requester {
 public:
  // The window, in packets, stands in for the lossless link that RDMA hardware assumes. It starts
  // well below the 50 or so full packets that fit a stock Linux socket buffer, and doubles until
  // the first loss. It halves on loss, and from there grows by one for each window acknowledged.
  static constexpr uint32_t kSmallestWindow = 4;
  static constexpr uint32_t kFirstWindow = 16;
  static constexpr uint32_t kLargestWindow = 512;

  // A responder sends a READ's data as fast as it can, so a long one is asked for in parts, one at
  // a time and with nothing else in flight. A part fits the window, and a stock socket buffer.
  static constexpr uint32_t kLargestReadPart = 32;

  Requester(TransportType transport, uint32_t depth, const RetryPolicy& retries,
            Ring<Completion>& completions, QueuePairCounters& counters);

  void Start(Psn first_psn, uint32_t mtu_bytes);
  // Completes every posted send as flushed.
  void FlushAll();
  void Reset();

  size_t posted() const { return sends_.size(); }
  void Post(const SendRequest& request);

  bool can_transmit() const {
    if (state_.cursor == sends_.size() || state_.waiting_after_rnr) return false;
    if (state_.next == state_.acknowledged) return true;
    return state_.next < state_.acknowledged + state_.window && !IsRead(0) &&
           !IsRead(state_.cursor);
  }
  bool is_repeating() const { return state_.next < state_.transmitted; }
  // The next packet, without its destination. Its payload may be in `scratch`.
  using Scratch = std::array<std::byte, kMaxMtu>;
  Packet Transmit(Clock::time_point now, Scratch& scratch);

  bool trusts_offload() const { return !state_.offload.has_failed(); }
  // The packet from the last Transmit has joined a run.
  void NoteOffloaded() {
    counters_.offloaded_packets.Add();
    state_.offload.Follow(state_.next - 1);
  }

  // When HandleTimeout is due; max() if nothing is awaited.
  Clock::time_point deadline() const { return state_.deadline; }

  // These return false if the connection is broken. Then the oldest send has completed with why.
  bool HandleResponse(const Packet& response, Clock::time_point now);
  bool HandleTimeout();

 private:
  // Packets are numbered from 0 in 64 bits, so that only the edge of this class knows of PSN wrap.
  struct Send {
    SendRequest request;
    uint64_t first_packet = 0;
    uint64_t end_packet = 0;
  };

  struct State {
    Psn first_psn;
    uint32_t mtu_bytes = 0;
    // acknowledged <= next <= transmitted <= posted. Each is one past the last such packet.
    uint64_t acknowledged = 0;
    uint64_t next = 0;
    uint64_t transmitted = 0;
    uint64_t posted = 0;
    // The index in sends_ of the message that packet `next` belongs to.
    size_t cursor = 0;

    uint32_t window = kFirstWindow;
    // Where doubling ends.
    uint32_t window_threshold = kLargestWindow;
    uint32_t window_credit = 0;
    uint32_t packets_since_ack_request = 0;

    Clock::time_point deadline = Clock::time_point::max();
    bool waiting_after_rnr = false;
    // Asking again once for each packet behind a gap in a READ's data would be a storm.
    bool gap_reported = false;
    // Both count from the last progress.
    uint8_t timeouts = 0;
    uint8_t rnr_naks = 0;
    OffloadTrial offload;
  };

  Psn PsnOf(uint64_t packet) const { return state_.first_psn + static_cast<int64_t>(packet); }
  bool IsRead(size_t index) const { return sends_[index].request.operation == Operation::kRead; }
  Packet CutData(const Send& send, uint64_t number, Scratch& scratch) const;
  Packet AskForData(const Send& send, uint64_t number) const;
  bool HandleAcknowledgement(const Packet& response, Clock::time_point now);
  bool HandleReadResponse(const Packet& response, Clock::time_point now);
  void Acknowledge(uint32_t packets, Clock::time_point now);
  bool HandleRnrNak(uint8_t timer_code, Clock::time_point now);
  void GrowWindow(uint32_t packets);
  void GoBack();
  bool Fail(CompletionStatus status, const char* detail = nullptr);

  const TransportType transport_;
  const RetryPolicy retries_;
  Ring<Completion>& completions_;
  QueuePairCounters& counters_;
  Ring<Send> sends_;
  State state_;
};

}  // namespace rdmad::soft

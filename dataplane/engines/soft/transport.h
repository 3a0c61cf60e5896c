#pragma once

#include "base/ring.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/soft/counters.h"
#include "dataplane/engines/soft/impairer.h"
#include "dataplane/engines/soft/inbox.h"
#include "dataplane/engines/soft/outbox.h"
#include "dataplane/engines/soft/requester.h"
#include "dataplane/engines/soft/responder.h"
#include "dataplane/engines/soft/unreliable_responder.h"

namespace rdmad::soft {

// One queue pair as its worker sees it: the state machine over a requester and a responder, and
// the checks that a packet passes to reach them. For that thread alone, but for the counts.
class Transport {
 public:
  Transport(const QueuePairConfig& config, const SocketAddress& local,
            Ring<Completion>& completions);

  const QueuePairCounters& counters() const { return counters_; }
  // Null unless it has impairments.
  const Impairer* impairer() const { return impairer_.get(); }
  // Null unless its packets are being copied.
  PacketTap* tap() const { return tap_; }
  void set_tap(PacketTap* tap) { tap_ = tap; }

  // Whether it has sent a request or taken one of its peer's since it was connected.
  bool has_advanced() const { return has_advanced_ || responder_.has_advanced(); }

  absl::Status ToInit();
  absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes);
  absl::Status ToReadyToSend(Psn first_psn);
  void ToError();
  void ToReset();

  absl::Status PostReceives(std::span<const ReceiveRequest> requests);
  absl::Status PostSends(std::span<const SendRequest> requests);

  void ReportLosses(bool is_final, absl::FunctionRef<void(const Loss&)> tell);

  // Whether completions should be handed out before `packet` is handled. That brings new receives,
  // which is cheaper than an RNR NAK, and enters a page's frame before the page changes.
  bool should_wait(const Packet& packet) const {
    return state_ != State::kError &&
           (assembler_.posted() == 0 || assembler_.MayChangePage(packet));
  }
  bool has_receive() const { return assembler_.posted() > 0; }
  // Whether it would be answered with an RNR NAK.
  bool would_refuse_for_now(const Packet& packet) const {
    return !has_receive() && is_connected() && service_ == Service::kReliable &&
           (IsSend(packet.opcode) || HasImmediate(packet.opcode));
  }
  // `packet` was decoded from `datagram`.
  void Handle(const Packet& packet, const Inbox::Datagram& datagram, Clock::time_point now);

  // The next time that HandleTimers or QueueReplies has something to do; max() if never.
  Clock::time_point deadline() const {
    return std::min(requester_.deadline(), responder_.reply_due());
  }
  void HandleTimers(Clock::time_point now);

  bool owes_reply(Clock::time_point now) const { return responder_.reply_due() <= now; }
  // Queues replies until none is due by `now`, or the outbox is full.
  void QueueReplies(Outbox& outbox, Clock::time_point now);

  // See Outbox::Way.
  void set_egress(uint32_t interface) { way_.egress = interface; }

  bool can_transmit() const { return requester_.can_transmit(); }
  // Queues requests until the window or the outbox is full.
  void QueueRequests(Outbox& outbox, Clock::time_point now);

 private:
  enum class State { kReset, kInit, kReadyToReceive, kReadyToSend, kError };

  bool is_connected() const {
    return state_ == State::kReadyToReceive || state_ == State::kReadyToSend;
  }
  absl::Status Advance(State from, State to);
  // Enters the error state, but still answers the READs that came before the fault.
  void Break();
  bool PassesIcrc(const Packet& packet, const Inbox::Datagram& datagram);
  void HandleUnreliable(Packet packet);
  bool IsInPartition(const Packet& packet) const;
  Outbox::Queued Queue(Packet packet, Outbox& outbox, Outbox::Manner manner = {}) const;
  void QueueRequest(const Packet& packet, bool lends, Outbox& outbox);
  void QueueImpaired(Outbox& outbox, Clock::time_point now);
  void QueueWithFate(const Packet& packet, const Impairer::Fate& fate, Outbox& outbox) const;
  template <typename Request>
  void CompleteAsFlushed(std::span<const Request> requests);

  const QueuePairConfig config_;
  const SocketAddress local_;
  const Service service_;
  Ring<Completion>& completions_;
  QueuePairCounters counters_;
  Requester requester_;
  Assembler assembler_;
  // One of these two is used.
  Responder responder_;
  UnreliableResponder unreliable_responder_;
  const std::unique_ptr<Impairer> impairer_;
  PacketTap* tap_ = nullptr;
  State state_ = State::kReset;
  Qpn peer_qpn_;
  SocketAddress peer_;
  // Packets are never marked ECN-capable, since nothing here would slow down when told to.
  Outbox::Way way_{static_cast<uint8_t>(config_.marking.traffic_class & ~Marking::kEcnBits),
                   config_.marking.hop_limit};
  uint32_t mtu_bytes_ = 0;
  bool has_advanced_ = false;
};

}  // namespace rdmad::soft

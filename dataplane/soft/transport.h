#pragma once

#include "dataplane/base/ring.h"
#include "dataplane/engine/engine.h"
#include "dataplane/soft/counters.h"
#include "dataplane/soft/requester.h"
#include "dataplane/soft/responder.h"
#include "dataplane/soft/udp_socket.h"

namespace rdmad::soft {

// One RC queue pair as its worker sees it: the state machine over a requester and a responder, and
// the checks that a packet passes to reach them. For that thread alone, but for counters().
class Transport {
 public:
  Transport(const QueuePairConfig& config, Ring<Completion>& completions);

  const QueuePairCounters& counters() const { return counters_; }

  absl::Status ToInit();
  absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes);
  absl::Status ToReadyToSend(Psn first_psn);
  void ToError();
  void ToReset();

  absl::Status PostReceives(std::span<const ReceiveRequest> requests);
  absl::Status PostSends(std::span<const SendRequest> requests);

  bool out_of_receives() const { return state_ != State::kError && responder_.posted() == 0; }
  // `packet` was decoded from `datagram`, which arrived at `local`.
  void Handle(const Packet& packet, const UdpSocket::Datagram& datagram, const sockaddr_in& local,
              Clock::time_point now);

  // The next time that HandleTimers or QueueReply has something to do; max() if never.
  Clock::time_point deadline() const {
    return std::min(requester_.deadline(), responder_.reply_due());
  }
  void HandleTimers(Clock::time_point now);

  bool owes_reply(Clock::time_point now) const { return responder_.reply_due() <= now; }
  void QueueReply(UdpSocket& socket) { Queue(responder_.TakeReply(), socket); }

  bool can_transmit() const { return requester_.can_transmit(); }
  // Queues requests until the window or the socket's batch is full.
  void QueueRequests(UdpSocket& socket, Clock::time_point now);

 private:
  enum class State { kReset, kInit, kReadyToReceive, kReadyToSend, kError };

  absl::Status Advance(State from, State to);
  void Queue(Packet packet, UdpSocket& socket) const;
  template <typename Request>
  void CompleteAsFlushed(std::span<const Request> requests);

  const QueuePairConfig config_;
  Ring<Completion>& completions_;
  QueuePairCounters counters_;
  Requester requester_;
  Responder responder_;
  State state_ = State::kReset;
  Qpn peer_qpn_;
  sockaddr_in peer_{};
  uint32_t mtu_bytes_ = 0;
};

}  // namespace rdmad::soft

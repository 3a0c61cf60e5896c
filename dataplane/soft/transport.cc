#include "dataplane/soft/transport.h"

#include "dataplane/base/status.h"
#include "dataplane/soft/icrc.h"

namespace rdmad::soft {
namespace {

// The top bit only tells a full member of a partition from a limited one, and this end is full.
constexpr uint16_t kPartitionMask = 0x7fff;

}  // namespace

Transport::Transport(const QueuePairConfig& config, Ring<Completion>& completions)
    : config_(config),
      completions_(completions),
      requester_(config.send_depth, config.retries, completions, counters_),
      responder_(config.receive_depth, config.retries.rnr_timer_code, completions, counters_) {}

absl::Status Transport::Advance(State from, State to) {
  if (state_ != from) {
    return absl::FailedPreconditionError("the queue pair is not in the state before that one");
  }
  state_ = to;
  return absl::OkStatus();
}

absl::Status Transport::ToInit() { return Advance(State::kReset, State::kInit); }

absl::Status Transport::ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) {
  RDMAD_RETURN_IF_ERROR(Advance(State::kInit, State::kReadyToReceive));
  peer_qpn_ = remote.qpn;
  peer_ = SocketAddress(remote.gid, remote.udp_port);
  mtu_bytes_ = mtu_bytes;
  responder_.Start(remote.psn, mtu_bytes);
  return absl::OkStatus();
}

absl::Status Transport::ToReadyToSend(Psn first_psn) {
  RDMAD_RETURN_IF_ERROR(Advance(State::kReadyToReceive, State::kReadyToSend));
  requester_.Start(first_psn, mtu_bytes_);
  return absl::OkStatus();
}

// A reply that is owed still goes out: it tells the peer what arrived, or why the rest did not.
void Transport::ToError() {
  state_ = State::kError;
  requester_.FlushAll();
  responder_.FlushAll();
}

void Transport::ToReset() {
  state_ = State::kReset;
  requester_.Reset();
  responder_.Reset();
}

template <typename Request>
void Transport::CompleteAsFlushed(std::span<const Request> requests) {
  for (const Request& request : requests) {
    completions_.Push({.id = request.id, .status = CompletionStatus::kFlushed});
  }
}

absl::Status Transport::PostReceives(std::span<const ReceiveRequest> requests) {
  if (state_ == State::kReset || responder_.posted() + requests.size() > config_.receive_depth) {
    return absl::InternalError("receives were posted in RESET, or past the queue's depth");
  }
  if (state_ == State::kError) {
    CompleteAsFlushed(requests);
  } else {
    for (const ReceiveRequest& request : requests) responder_.Post(request);
  }
  return absl::OkStatus();
}

absl::Status Transport::PostSends(std::span<const SendRequest> requests) {
  if (state_ < State::kReadyToSend || requester_.posted() + requests.size() > config_.send_depth) {
    return absl::InternalError("sends were posted before RTS, or past the queue's depth");
  }
  if (state_ == State::kError) {
    CompleteAsFlushed(requests);
  } else {
    for (const SendRequest& request : requests) requester_.Post(request);
  }
  return absl::OkStatus();
}

void Transport::Handle(const Packet& packet, const UdpSocket::Datagram& datagram,
                       const sockaddr_in& local, Clock::time_point now) {
  if (state_ != State::kReadyToReceive && state_ != State::kReadyToSend) {
    counters_.not_connected.Add();
  } else if (datagram.from.sin_addr.s_addr != peer_.sin_addr.s_addr) {
    // The source port says nothing: peers vary it to spread their traffic over links.
    counters_.wrong_source.Add();
  } else if (!IcrcMatches(datagram.from, local, datagram.bytes)) {
    counters_.bad_icrc.Add();
  } else if ((packet.partition_key & kPartitionMask) != (kDefaultPartitionKey & kPartitionMask)) {
    counters_.wrong_partition_key.Add();
  } else if (!IsReliableConnected(packet.opcode)) {
    counters_.unsupported_opcode.Add();
  } else if (IsResponse(packet.opcode)) {
    if (!requester_.HandleAcknowledgement(packet, now)) ToError();
  } else if (!responder_.Handle(packet, now)) {
    if (!responder_.failure().ok()) config_.on_failure(responder_.failure());
    ToError();
  }
}

void Transport::HandleTimers(Clock::time_point now) {
  if (requester_.deadline() <= now && !requester_.HandleTimeout()) ToError();
}

void Transport::QueueRequests(UdpSocket& socket, Clock::time_point now) {
  while (requester_.can_transmit() && socket.can_queue()) Queue(requester_.Transmit(now), socket);
}

void Transport::Queue(Packet packet, UdpSocket& socket) const {
  packet.destination = peer_qpn_;
  socket.Queue(packet, peer_);
}

}  // namespace rdmad::soft

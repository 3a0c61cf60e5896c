#include "dataplane/engines/soft/transport.h"

#include <bit>

#include "base/status.h"
#include "dataplane/engines/soft/icrc.h"

namespace rdmad::soft {

Transport::Transport(const QueuePairConfig& config, const SocketAddress& local,
                     Ring<Completion>& completions)
    : config_(config),
      local_(local),
      service_(config.transport == TransportType::kReliable ? Service::kReliable
                                                            : Service::kUnreliable),
      completions_(completions),
      requester_(config.transport, config.send_depth, config.retries, completions, counters_),
      assembler_(config.receive_depth, config.window, completions, counters_),
      responder_(assembler_, config.retries.rnr_timer_code, counters_),
      unreliable_responder_(assembler_, config.window, counters_),
      impairer_(config.asked.impairments.any()
                    ? std::make_unique<Impairer>(config.asked.impairments)
                    : nullptr) {}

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
  peer_ = SocketAddress(remote.gid, remote.udp_port, local_.interface());
  mtu_bytes_ = mtu_bytes;
  has_advanced_ = false;
  assembler_.Start(mtu_bytes, config_.asked.packet_bytes.has_value());
  responder_.Start(remote.psn, mtu_bytes);
  unreliable_responder_.Start(remote.psn);
  return absl::OkStatus();
}

absl::Status Transport::ToReadyToSend(Psn first_psn) {
  RDMAD_RETURN_IF_ERROR(Advance(State::kReadyToReceive, State::kReadyToSend));
  requester_.Start(first_psn, mtu_bytes_);
  return absl::OkStatus();
}

// A reply that is owed still goes out: it tells the peer what arrived, or why the rest did not.
void Transport::ToError() {
  responder_.StopReading();
  Break();
}

void Transport::Break() {
  state_ = State::kError;
  requester_.FlushAll();
  assembler_.FlushAll();
}

void Transport::ToReset() {
  state_ = State::kReset;
  requester_.Reset();
  assembler_.Reset();
  responder_.Reset();
}

template <typename Request>
void Transport::CompleteAsFlushed(std::span<const Request> requests) {
  for (const Request& request : requests) {
    completions_.Push({.id = request.id, .status = CompletionStatus::kFlushed});
  }
}

absl::Status Transport::PostReceives(std::span<const ReceiveRequest> requests) {
  if (state_ == State::kReset || assembler_.posted() + requests.size() > config_.receive_depth) {
    return absl::InternalError("receives were posted in RESET, or past the queue's depth");
  }
  if (state_ == State::kError) {
    CompleteAsFlushed(requests);
  } else {
    for (const ReceiveRequest& request : requests) assembler_.Post(request);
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
    has_advanced_ = true;
  }
  return absl::OkStatus();
}

void Transport::Handle(const Packet& packet, const Inbox::Datagram& datagram,
                       Clock::time_point now) {
  const bool reliable = service_ == Service::kReliable;
  counters_.last_packet.store(now, std::memory_order_relaxed);
  if (tap_ != nullptr) tap_->Put(datagram.from, local_, false, datagram.bytes);
  if (!is_connected()) {
    counters_.not_connected.Add();
  } else if (!datagram.from.IsSameHost(peer_)) {
    // The source port says nothing: peers vary it to spread their traffic over links.
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(datagram.from.host());
    std::copy(halves.begin(), halves.end(), counters_.stray.begin());
    counters_.wrong_source.Add();
  } else if (packet.service == Service::kCongestion) {
    counters_.congestion_notification.Add();
  } else if (!PassesIcrc(packet, datagram)) {
    return;
  } else if (!IsInPartition(packet)) {
    counters_.wrong_partition_key.AddSeen(packet.partition_key);
  } else if (packet.service != service_ || (!reliable && packet.opcode >= Opcode::kReadRequest)) {
    counters_.unsupported_opcode.Add();
  } else if (!reliable) {
    HandleUnreliable(packet);
  } else if (IsResponse(packet.opcode)) {
    if (!requester_.HandleResponse(packet, now)) ToError();
  } else if (!responder_.Handle(packet, now)) {
    if (!responder_.failure().ok()) config_.on_failure(responder_.failure());
    Break();
  }
}

void Transport::HandleUnreliable(Packet packet) {
  has_advanced_ = true;
  // Holoscan's emulator 2.5 counts the immediate into the length of the WRITE that ends a frame.
  if (packet.opcode == Opcode::kWriteOnlyWithImmediate && config_.asked.framing.metadata &&
      packet.reth.length == packet.payload.size() + sizeof(packet.immediate)) {
    packet.reth.length = packet.payload.size();
  }
  if (!unreliable_responder_.Handle(packet)) config_.on_loss();
}

bool Transport::PassesIcrc(const Packet& packet, const Inbox::Datagram& datagram) {
  if (config_.asked.icrc != IcrcPolicy::kIgnore) {
    if (IcrcMatches(datagram.from, local_, datagram.bytes, datagram.place_in_run)) return true;
    counters_.bad_icrc.Add();
    if (config_.asked.icrc == IcrcPolicy::kCheck) return false;
  }
  if (!IsResponse(packet.opcode)) assembler_.Doubt(packet);
  return true;
}

bool Transport::IsInPartition(const Packet& packet) const {
  return Marking::PartitionOf(packet.partition_key) ==
         Marking::PartitionOf(config_.marking.partition_key);
}

void Transport::ReportLosses(bool is_final, absl::FunctionRef<void(const Loss&)> tell) {
  if (service_ == Service::kReliable) return;
  // They come after the frames that have yet to be polled.
  if (!is_final && !completions_.empty()) return config_.on_loss();
  tell(unreliable_responder_.TakeLoss(is_final));
}

void Transport::HandleTimers(Clock::time_point now) {
  if (requester_.deadline() <= now && !requester_.HandleTimeout()) ToError();
}

void Transport::QueueReplies(Outbox& outbox, Clock::time_point now) {
  while (owes_reply(now) && outbox.can_queue()) Queue(responder_.TakeReply(), outbox);
}

void Transport::QueueRequests(Outbox& outbox, Clock::time_point now) {
  Requester::Scratch scratch;
  while (requester_.can_transmit() && outbox.can_queue()) {
    if (impairer_ == nullptr) {
      // If its program changes a payload meanwhile, the ICRC is wrong, and RC sends it again.
      const bool may_lend =
          service_ == Service::kReliable && tap_ == nullptr && !requester_.is_repeating();
      const Packet packet = requester_.Transmit(now, scratch);
      QueueRequest(packet, may_lend && packet.payload.data() != scratch.data(), outbox);
    } else {
      QueueImpaired(outbox, now);
    }
  }
}

void Transport::QueueRequest(const Packet& packet, bool lends, Outbox& outbox) {
  // On UC nothing would tell if the runs were being lost.
  const bool offload = config_.asked.segmentation_offload && service_ == Service::kReliable &&
                       packet.opcode != Opcode::kReadRequest && requester_.trusts_offload();
  if (Queue(packet, outbox, {offload, lends}).joined) requester_.NoteOffloaded();
}

Outbox::Queued Transport::Queue(Packet packet, Outbox& outbox, Outbox::Manner manner) const {
  packet.service = service_;
  packet.partition_key = config_.marking.partition_key;
  packet.destination = peer_qpn_;
  const Outbox::Queued queued = outbox.Queue(packet, peer_, way_, manner);
  if (tap_ != nullptr) tap_->Put(local_, peer_, true, queued.datagram);
  return queued;
}

void Transport::QueueImpaired(Outbox& outbox, Clock::time_point now) {
  std::array<Requester::Scratch, 2> scratch;
  const Packet packet = requester_.Transmit(now, scratch[0]);
  const Impairer::Fate fate = impairer_->Draw(requester_.can_transmit());
  if (fate.overtaken) {
    QueueWithFate(requester_.Transmit(now, scratch[1]), impairer_->Draw(false), outbox);
  }
  QueueWithFate(packet, fate, outbox);
}

void Transport::QueueWithFate(const Packet& packet, const Impairer::Fate& fate,
                              Outbox& outbox) const {
  for (int copy = 0; copy < fate.copies; ++copy) {
    const std::span<std::byte> datagram = Queue(packet, outbox).datagram;
    if (!fate.flipped_bit) continue;
    // In the payload, or without one in the ICRC, so that the packet still finds its way.
    const size_t size = packet.payload.size();
    const std::span<std::byte> part =
        size == 0 ? datagram.last(kIcrcBytes) : PlaceOfPayload(datagram, size);
    part[*fate.flipped_bit / 8 % part.size()] ^= std::byte{1} << *fate.flipped_bit % 8;
  }
}

}  // namespace rdmad::soft

#include "dataplane/engines/soft/requester.h"

#include <algorithm>

#include "base/copy.h"
#include "dataplane/engines/timer_codes.h"

namespace rdmad::soft {
namespace {

// The `length` bytes at `offset` of a message: in place, or put together in `scratch` if they span
// ranges.
std::span<const std::byte> BytesAt(const SendRequest& request, uint64_t offset, size_t length,
                                   std::span<std::byte> scratch) {
  if (length == 0) return {};
  const LocalRange* range = request.ranges;
  for (; offset >= range->length; ++range) offset -= range->length;
  if (length <= range->length - offset) return {range->data + offset, length};
  for (size_t copied = 0; copied < length; ++range, offset = 0) {
    const size_t count = std::min<size_t>(length - copied, range->length - offset);
    std::copy_n(range->data + offset, count, &scratch[copied]);
    copied += count;
  }
  return scratch.first(length);
}

}  // namespace

Requester::Requester(TransportType transport, uint32_t depth, const RetryPolicy& retries,
                     Ring<Completion>& completions, QueuePairCounters& counters)
    : transport_(transport),
      retries_(retries),
      completions_(completions),
      counters_(counters),
      sends_(depth) {}

void Requester::Start(Psn first_psn, uint32_t mtu_bytes) {
  state_ = {.first_psn = first_psn, .mtu_bytes = mtu_bytes};
}

void Requester::FlushAll() {
  while (!sends_.empty()) {
    completions_.Push({.id = sends_.Pop().request.id, .status = CompletionStatus::kFlushed});
  }
  Reset();
}

void Requester::Reset() {
  sends_.Clear();
  state_ = {};
}

void Requester::Post(const SendRequest& request) {
  const uint64_t first = state_.posted;
  state_.posted += PacketCount(request.length, state_.mtu_bytes);
  sends_.Push({.request = request, .first_packet = first, .end_packet = state_.posted});
}

Packet Requester::Transmit(Clock::time_point now, Scratch& scratch) {
  const Send& send = sends_[state_.cursor];
  const uint64_t number = state_.next;
  const bool reads = IsRead(state_.cursor);
  Packet packet = reads ? AskForData(send, number) : CutData(send, number, scratch);
  state_.next += reads ? PacketCount(packet.reth.length, state_.mtu_bytes) : 1;
  const bool last = state_.next == send.end_packet;
  if (last) ++state_.cursor;
  if (number < state_.transmitted) counters_.retransmitted_packets.Add();
  state_.transmitted = std::max(state_.transmitted, state_.next);
  if (transport_ == TransportType::kUnreliable) {
    Acknowledge(1, now);
    return packet;
  }
  if (state_.deadline == Clock::time_point::max()) {
    state_.deadline = now + AckTimeout(retries_.ack_timeout_code);
  }

  // Asking twice per window keeps it sliding. Whatever ends a burst asks too, since a responder
  // need not acknowledge anything unasked.
  packet.ack_requested = ++state_.packets_since_ack_request >= state_.window / 2 ||
                         (last && send.request.signalled) || !can_transmit();
  if (packet.ack_requested) state_.packets_since_ack_request = 0;
  return packet;
}

Packet Requester::CutData(const Send& send, uint64_t number, Scratch& scratch) const {
  const SendRequest& request = send.request;
  const size_t offset = (number - send.first_packet) * state_.mtu_bytes;
  return {.opcode = RequestOpcode(request.operation, number == send.first_packet,
                                  number + 1 == send.end_packet, request.has_immediate),
          .psn = PsnOf(number),
          .reth = {request.remote_address, request.rkey, request.length},
          .immediate = request.immediate,
          .payload = BytesAt(request, offset,
                             std::min<size_t>(state_.mtu_bytes, request.length - offset), scratch)};
}

Packet Requester::AskForData(const Send& send, uint64_t number) const {
  // A repeat ends where the part did: the responder may or may not have seen that.
  const uint64_t packets = number < state_.transmitted ? state_.transmitted - number
                                                       : std::min(state_.window, kLargestReadPart);
  const SendRequest& request = send.request;
  const uint64_t offset = (number - send.first_packet) * state_.mtu_bytes;
  const uint64_t length = std::min(packets * state_.mtu_bytes, request.length - offset);
  return {.opcode = Opcode::kReadRequest,
          .psn = PsnOf(number),
          .reth = {request.remote_address + offset, request.rkey, static_cast<uint32_t>(length)}};
}

bool Requester::HandleResponse(const Packet& response, Clock::time_point now) {
  return IsReadResponse(response.opcode) ? HandleReadResponse(response, now)
                                         : HandleAcknowledgement(response, now);
}

bool Requester::HandleReadResponse(const Packet& response, Clock::time_point now) {
  const int64_t lead = Distance(PsnOf(state_.acknowledged), response.psn);
  if (lead < 0 || state_.acknowledged + lead >= state_.transmitted || !IsRead(0)) {
    counters_.unexpected_response.Add();
    return true;
  }
  if (lead > 0) {
    counters_.out_of_sequence.AddSeen(0);
    if (!std::exchange(state_.gap_reported, true)) GoBack();
    return true;
  }
  const Send& read = sends_.front();
  const uint64_t offset = (state_.acknowledged - read.first_packet) * state_.mtu_bytes;
  if (response.payload.size() !=
      std::min<uint64_t>(state_.mtu_bytes, read.request.length - offset)) {
    return Fail(CompletionStatus::kOtherFault, "READ response of the wrong size");
  }
  CopyAll(response.payload, read.request.ranges->data + offset);
  Acknowledge(1, now);
  return true;
}

bool Requester::HandleAcknowledgement(const Packet& response, Clock::time_point now) {
  const uint8_t kind = response.syndrome & syndrome::kKindMask;
  const bool known =
      response.opcode == Opcode::kAcknowledge &&
      (kind == syndrome::kAck || kind == syndrome::kRnrNak || kind == syndrome::kNak);
  // An ACK covers the packet that it names; a NAK covers those before it.
  const int64_t covered =
      Distance(PsnOf(state_.acknowledged), response.psn) + (kind == syndrome::kAck ? 1 : 0);
  if (!known || covered < 0 || state_.acknowledged + covered > state_.transmitted) {
    counters_.unexpected_response.Add();
    return true;
  }
  // Only its data completes a READ. An answer that passes over some means that it was lost.
  if (covered > 0 && IsRead(0)) {
    if (!std::exchange(state_.gap_reported, true)) GoBack();
    return true;
  }
  if (covered > 0) Acknowledge(covered, now);
  if (kind == syndrome::kAck || state_.acknowledged == state_.transmitted) return true;

  if (kind == syndrome::kRnrNak) return HandleRnrNak(response.syndrome & syndrome::kValueMask, now);
  switch (response.syndrome) {
    case syndrome::kSequenceError:
      // rxe follows an RNR NAK with one of these, for the packet that came next.
      if (!state_.waiting_after_rnr) GoBack();
      return true;
    case syndrome::kInvalidRequest:
      return Fail(CompletionStatus::kRefusedByPeer);
    case syndrome::kRemoteOperationError:
      return Fail(CompletionStatus::kFailedAtPeer);
    case syndrome::kRemoteAccessError:
      return Fail(CompletionStatus::kAccessRefused);
    default:
      return Fail(CompletionStatus::kOtherFault, "NAK with a reserved code");
  }
}

void Requester::Acknowledge(uint32_t packets, Clock::time_point now) {
  state_.acknowledged += packets;
  state_.offload.NoteArrival(state_.acknowledged);
  size_t finished = 0;
  for (; !sends_.empty() && sends_.front().end_packet <= state_.acknowledged; ++finished) {
    const SendRequest request = sends_.Pop().request;
    if (request.signalled) completions_.Push({.id = request.id, .length = request.length});
  }
  // After going back, an acknowledgement of the first attempt can overtake the second.
  state_.cursor = state_.next <= state_.acknowledged ? 0 : state_.cursor - finished;
  state_.next = std::max(state_.next, state_.acknowledged);

  GrowWindow(packets);
  state_.timeouts = state_.rnr_naks = 0;
  state_.waiting_after_rnr = state_.gap_reported = false;
  state_.deadline = state_.acknowledged == state_.next
                        ? Clock::time_point::max()
                        : now + AckTimeout(retries_.ack_timeout_code);
}

void Requester::GrowWindow(uint32_t packets) {
  if (state_.window < state_.window_threshold) {
    state_.window = std::min(state_.window + packets, state_.window_threshold);
  } else if ((state_.window_credit += packets) >= state_.window) {
    state_.window_credit = 0;
    state_.window = std::min(state_.window + 1, kLargestWindow);
  }
}

bool Requester::HandleRnrNak(uint8_t timer_code, Clock::time_point now) {
  counters_.rnr_naks_received.Add();
  if (state_.waiting_after_rnr) return true;
  if (retries_.rnr_retry_count != kRetryForever && state_.rnr_naks++ == retries_.rnr_retry_count) {
    return Fail(CompletionStatus::kRnrRetriesExceeded);
  }
  state_.offload.Forget();
  GoBack();
  // The peer has shown that it is alive.
  state_.timeouts = 0;
  state_.waiting_after_rnr = true;
  state_.deadline = now + RnrTimer(timer_code);
  return true;
}

bool Requester::HandleTimeout() {
  state_.deadline = Clock::time_point::max();
  if (std::exchange(state_.waiting_after_rnr, false)) return true;
  if (state_.timeouts++ == retries_.retry_count) return Fail(CompletionStatus::kRetriesExceeded);
  GoBack();
  // Packets for a host that is down wait for ARP in the buffer of the socket, which is shared.
  state_.window = 1;
  return true;
}

void Requester::GoBack() {
  state_.offload.NoteLoss(state_.acknowledged);
  state_.next = state_.acknowledged;
  state_.cursor = 0;
  state_.window = state_.window_threshold = std::max(state_.window / 2, kSmallestWindow);
  state_.window_credit = 0;
}

bool Requester::Fail(CompletionStatus status, const char* detail) {
  completions_.Push({.id = sends_.Pop().request.id, .status = status, .detail = detail});
  return false;
}

}  // namespace rdmad::soft

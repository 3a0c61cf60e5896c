#include "dataplane/soft/responder.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace rdmad::soft {

Responder::Responder(uint32_t depth, uint8_t rnr_timer_code, Ring<Completion>& completions,
                     QueuePairCounters& counters)
    : rnr_timer_code_(rnr_timer_code),
      completions_(completions),
      counters_(counters),
      receives_(depth) {}

void Responder::Start(Psn first_psn, uint32_t mtu_bytes) {
  state_ = {.expected = first_psn, .mtu_bytes = mtu_bytes};
}

void Responder::FlushAll() {
  while (!receives_.empty()) {
    completions_.Push({.id = receives_.Pop().id, .status = CompletionStatus::kFlushed});
  }
}

void Responder::Reset() {
  receives_.Clear();
  state_ = {};
  failure_ = absl::OkStatus();
}

bool Responder::Handle(const Packet& request, Clock::time_point now) {
  const int32_t lead = Distance(state_.expected, request.psn);
  if (lead < 0 && static_cast<uint64_t>(-lead) > state_.packets) {
    // From before the first PSN, so the handshake is wrong. Hardware would acknowledge it as a
    // duplicate, and the sender would believe that it had arrived.
    counters_.out_of_sequence.Add();
    return true;
  }
  if (lead < 0) {
    // The acknowledgement may have been lost, so it is repeated.
    counters_.duplicate.Add();
    OweReply(now);
    return true;
  }
  if (lead > 0) {
    counters_.out_of_sequence.Add();
    if (!state_.gap_reported) OweNak(syndrome::kSequenceError, now);
    return true;
  }
  if (absl::Status invalid = CheckValid(request); !invalid.ok()) {
    counters_.invalid_request.Add();
    failure_ = std::move(invalid);
    OweNak(syndrome::kInvalidRequest, now);
    return false;
  }
  if (receives_.empty()) {
    counters_.no_receive_posted.Add();
    OweNak(syndrome::kRnrNak | rnr_timer_code_, now);
    return true;
  }
  return Place(request, now);
}

absl::Status Responder::CheckValid(const Packet& request) const {
  const auto opcode = static_cast<int>(request.opcode);
  if (!IsSend(request.opcode)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the peer sent opcode 0x%02x, but this endpoint takes only SEND, with or without an "
        "immediate; make the peer use SEND",
        opcode));
  }
  if (StartsMessage(request.opcode) != (state_.placed_bytes == 0)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the peer sent opcode 0x%02x at PSN %d %s; check that remote.psn is the PSN of its first "
        "packet",
        opcode, request.psn.value(),
        state_.placed_bytes == 0 ? "with no message begun" : "in the middle of a message"));
  }
  const size_t size = request.payload.size();
  if (EndsMessage(request.opcode) ? size > state_.mtu_bytes : size != state_.mtu_bytes) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the peer sent a packet of %d bytes%s, but the path MTU is %d; give both sides the same "
        "MTU (remote.mtu_bytes)",
        size, EndsMessage(request.opcode) ? "" : " before the end of a message", state_.mtu_bytes));
  }
  return absl::OkStatus();
}

bool Responder::Place(const Packet& request, Clock::time_point now) {
  const ReceiveRequest& receive = receives_.front();
  const auto length = static_cast<uint32_t>(state_.placed_bytes + request.payload.size());
  if (length > receive.length) {
    completions_.Push(
        {.id = receives_.Pop().id, .length = length, .status = CompletionStatus::kMessageTooLarge});
    OweNak(syndrome::kInvalidRequest, now);
    return false;
  }
  std::copy(request.payload.begin(), request.payload.end(), receive.data + state_.placed_bytes);
  state_.placed_bytes = length;
  state_.expected = state_.expected + 1;
  ++state_.packets;
  state_.advanced_since_reply = true;
  // A NAK that has not left yet stays owed: what was dropped behind this packet is still missing.
  state_.gap_reported = state_.owed_nak.has_value();

  if (request.ack_requested) OweReply(now);
  if (EndsMessage(request.opcode)) {
    completions_.Push({.id = receives_.Pop().id,
                       .length = length,
                       .immediate = request.immediate,
                       .has_immediate = HasImmediate(request.opcode)});
    state_.placed_bytes = 0;
    ++state_.messages;
    OweReply(now + kAckDelay);
  }
  return true;
}

void Responder::OweNak(uint8_t syndrome, Clock::time_point now) {
  state_.owed_nak = syndrome;
  state_.gap_reported = true;
  OweReply(now);
}

Packet Responder::TakeReply() {
  // A NAK implies an ACK, but rxe renews its retries only on a real one. Without that, a few losses
  // within one long message would make it give up, however far it had got between them.
  const bool ack_first = state_.owed_nak == syndrome::kSequenceError && state_.advanced_since_reply;
  state_.advanced_since_reply = false;
  std::optional<uint8_t> nak;
  if (!ack_first) {
    nak = std::exchange(state_.owed_nak, std::nullopt);
    state_.reply_due = Clock::time_point::max();
  }
  if (nak && (*nak & syndrome::kKindMask) == syndrome::kRnrNak) counters_.rnr_naks_sent.Add();
  // An ACK names the last packet taken. A NAK names the next, and acknowledges all before it.
  return {.opcode = Opcode::kAcknowledge,
          .psn = nak ? state_.expected : state_.expected + -1,
          .syndrome = nak.value_or(syndrome::kAckWithoutCredits),
          .message_sequence = state_.messages};
}

}  // namespace rdmad::soft

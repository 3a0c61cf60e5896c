#include "dataplane/engines/soft/responder.h"

#include <algorithm>

namespace rdmad::soft {

Responder::Responder(Assembler& assembler, uint8_t rnr_timer_code, QueuePairCounters& counters)
    : assembler_(assembler), rnr_timer_code_(rnr_timer_code), counters_(counters) {}

void Responder::Start(Psn first_psn, uint32_t mtu_bytes) {
  state_ = {.expected = first_psn, .mtu_bytes = mtu_bytes};
}

void Responder::Reset() {
  reads_.Clear();
  state_ = {};
  failure_ = absl::OkStatus();
  counters_.psn_mismatch = 0;
}

bool Responder::Handle(const Packet& request, Clock::time_point now) {
  if (request.psn != state_.expected) {
    HandleOutOfSequence(request, now);
    return true;
  }
  if (request.opcode == Opcode::kReadRequest) return HandleRead(request, now);
  if (const Refusal refusal = assembler_.Place(request); refusal != Refusal::kNone) {
    return Refuse(refusal, request, now);
  }
  Advance(1);
  state_.advanced_since_reply = true;
  if (request.ack_requested) OweReply(now);
  if (EndsMessage(request.opcode)) {
    ++state_.messages;
    OweReply(now + kAckDelay);
  }
  return true;
}

void Responder::HandleOutOfSequence(const Packet& request, Clock::time_point now) {
  const int32_t lead = Distance(state_.expected, request.psn);
  const uint64_t psns = uint64_t{state_.expected.value()} << 32 | request.psn.value();
  if (state_.packets == 0) counters_.psn_mismatch = psns;
  if (lead > 0) {
    counters_.out_of_sequence.AddSeen(psns);
    if (!state_.gap_reported) OweNak(syndrome::kSequenceError, now);
  } else if (static_cast<uint64_t>(-lead) > state_.packets) {
    // From before the first PSN, so the handshake is wrong. Hardware would acknowledge it as a
    // duplicate, and the sender would believe that it had arrived.
    counters_.out_of_sequence.AddSeen(psns);
  } else {
    // The answer may have been lost, so it is repeated.
    counters_.duplicate.AddSeen(psns);
    if (request.opcode == Opcode::kReadRequest) {
      RepeatRead(request);
    } else {
      OweReply(now);
    }
  }
}

bool Responder::HandleRead(const Packet& request, Clock::time_point now) {
  if (assembler_.in_message()) {
    counters_.invalid_request.Add();
    return Refuse(Refusal::kOutOfPlace, request, now);
  }
  std::span<const std::byte> source;
  if (const Refusal refusal = assembler_.FindSource(request, source); refusal != Refusal::kNone) {
    return Refuse(refusal, request, now);
  }
  if (reads_.size() == kMostPeerReads) {
    // More than a peer should have in flight, but it will ask again.
    counters_.out_of_sequence.AddSeen(0);
    OweNak(syndrome::kSequenceError, now);
    return true;
  }
  reads_.Push({.psn = request.psn, .rest = source});
  counters_.bytes_read.Add(source.size());
  Advance(PacketCount(source.size(), state_.mtu_bytes));
  ++state_.messages;
  // Its data acknowledges all before it, and an ACK behind that would look like lost data.
  state_.advanced_since_reply = false;
  if (!state_.owed_nak) state_.reply_due = Clock::time_point::max();
  return true;
}

void Responder::RepeatRead(const Packet& request) {
  std::span<const std::byte> source;
  if (assembler_.FindSource(request, source) != Refusal::kNone ||
      int64_t{PacketCount(source.size(), state_.mtu_bytes)} >
          Distance(request.psn, state_.expected)) {
    return;
  }
  // The requester has gone back, and will ask for all that follows too.
  reads_.RemoveIf([&](const Read& read) {
    const Psn end = read.psn + PacketCount(read.rest.size(), state_.mtu_bytes);
    return Distance(request.psn, end) > 0;
  });
  if (reads_.size() < kMostPeerReads) reads_.Push({.psn = request.psn, .rest = source});
}

bool Responder::Refuse(Refusal refusal, const Packet& request, Clock::time_point now) {
  if (refusal == Refusal::kNoReceive) {
    OweNak(syndrome::kRnrNak | rnr_timer_code_, now);
    return true;
  }
  if (refusal == Refusal::kTooLarge) {
    assembler_.FailReceiveAsTooLarge(request);
  } else {
    failure_ = assembler_.Explain(refusal, request);
  }
  OweNak(refusal >= Refusal::kWrongRkey ? syndrome::kRemoteAccessError : syndrome::kInvalidRequest,
         now);
  return false;
}

void Responder::Advance(uint32_t packets) {
  if (state_.packets == 0) counters_.psn_mismatch = 0;
  state_.expected = state_.expected + packets;
  state_.packets += packets;
  // A NAK that has not left yet stays owed: what was dropped behind this packet is still missing.
  state_.gap_reported = state_.owed_nak.has_value();
}

Packet Responder::TakeReadResponse() {
  Read& read = reads_.front();
  const bool last = read.rest.size() <= state_.mtu_bytes;
  const Packet response{.opcode = ReadResponseOpcode(!std::exchange(read.begun, true), last),
                        .psn = read.psn,
                        .syndrome = syndrome::kAckWithoutCredits,
                        .message_sequence = state_.messages,
                        .payload = last ? read.rest : read.rest.first(state_.mtu_bytes)};
  read.psn = read.psn + 1;
  read.rest = read.rest.subspan(response.payload.size());
  if (last) reads_.Pop();
  return response;
}

void Responder::OweNak(uint8_t syndrome, Clock::time_point now) {
  state_.owed_nak = syndrome;
  state_.gap_reported = true;
  OweReply(now);
}

Packet Responder::TakeReply() {
  if (!reads_.empty()) return TakeReadResponse();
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

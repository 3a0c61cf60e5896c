#include "dataplane/engines/soft/unreliable_responder.h"

namespace rdmad::soft {

namespace {

Drop DropOf(Refusal refusal) {
  switch (refusal) {
    case Refusal::kNoReceive:
      return Drop::kNoReceivePosted;
    case Refusal::kTooLarge:
      return Drop::kTooLarge;
    case Refusal::kWrongRkey:
      return Drop::kWrongRkey;
    case Refusal::kOutOfRange:
      return Drop::kOutOfRange;
    case Refusal::kNoRegion:
    case Refusal::kAccessDenied:
      return Drop::kAccessDenied;
    default:
      return Drop::kInvalidRequest;
  }
}

}  // namespace

bool UnreliableResponder::Handle(const Packet& request) {
  const Opcode op = request.opcode;
  LossWatch& watch = state_.watch;
  const bool is_notice = IsWrite(op) && HasImmediate(op);
  const std::pair identity(request.psn, request.immediate);
  if (is_notice && std::exchange(state_.last_notice, identity) == identity) {
    counters_.duplicate.Add();
    return true;
  }
  const uint32_t skipped = watch.Note(request.psn);
  counters_.missing_packet.Add(skipped);
  state_.tally.NotePacket(watch.late(), skipped);
  if (HasReth(op) && request.reth.length > 0 && window_.page_bytes > 0) FollowPages(request.reth);

  bool is_fine = true;
  if (Admit(request)) {
    is_fine = Place(request);
  } else if (!watch.repeated()) {
    state_.tally.NoteOrphan(EndsMessage(op));
  }
  if (is_notice && !watch.late()) {
    watch.EndFrame();
    state_.progress = {};
  }
  return is_fine;
}

bool UnreliableResponder::Place(const Packet& request) {
  const Opcode op = request.opcode;
  LossTally& tally = state_.tally;
  const bool is_notice = IsWrite(op) && HasImmediate(op);
  const bool ends_frame = is_notice || (IsSend(op) && EndsMessage(op));
  if (StartsMessage(op)) tally.BeginMessage();
  // A SEND is placed whole or not at all.
  const Integrity integrity = is_notice ? Judge(request) : Integrity::kVerified;
  const Loss loss =
      ends_frame ? tally.Before(IsSend(op), integrity == Integrity::kDamaged) : Loss();
  const Refusal refusal = assembler_.Place(request, integrity, &loss);
  if (refusal == Refusal::kNone) {
    tally.NotePlaced(EndsMessage(op));
    if (ends_frame) tally.EndFrame();
    return true;
  }
  if (refusal == Refusal::kTooLarge) counters_.too_large.Add();
  assembler_.Abandon();
  if (IsWrite(op)) state_.watch.Spoil();
  if (!IsSend(op) && !is_notice) return true;
  tally.NoteRefusedFrame(DropOf(refusal));
  return false;
}

bool UnreliableResponder::Admit(const Packet& request) {
  const bool starts = StartsMessage(request.opcode);
  const bool follows = !starts && assembler_.in_message() && request.psn == state_.next_psn;
  const bool repeated = state_.watch.repeated();
  if (!starts && !follows) {
    (repeated ? counters_.duplicate : counters_.out_of_sequence).Add();
    if (repeated) return false;
  }
  if (!follows) {
    // Part of some message will now never be placed, even if it comes.
    if (!repeated && (!starts || assembler_.in_message())) state_.watch.Spoil();
    assembler_.Abandon();
  }
  state_.next_psn = request.psn + 1;
  return starts || follows;
}

void UnreliableResponder::FollowPages(const Reth& write) {
  LossWatch& watch = state_.watch;
  Progress& progress = state_.progress;
  const uint64_t offset = write.address - window_.iova;
  const uint64_t page = offset / window_.page_bytes;
  if (watch.late()) {
    // An earlier frame's bytes, over this one's.
    if (watch.stale() && !watch.repeated() && page == progress.page) watch.Spoil();
    return;
  }
  if (std::exchange(progress.page, page) == page || offset % window_.page_bytes != 0) {
    if (write.address == progress.next_address || progress.before == Integrity::kUnknown) {
      progress.before = Integrity::kVerified;
    }
    return;
  }
  // A frame begins. Otherwise a lost notice would be laid at its door.
  progress.begun_page = page;
  progress.before = write.length < window_.page_bytes ? watch.Verdict() : Integrity::kVerified;
  progress.next_address = write.address + write.length;
  assembler_.Abandon();
  watch.BeginFrame();
}

Integrity UnreliableResponder::Judge(const Packet& notice) const {
  const Integrity verdict = state_.watch.Verdict();
  if (verdict != Integrity::kVerified || window_.page_bytes == 0) return verdict;
  // A loss that was put down to another frame may have been this page's.
  const bool followed = state_.progress.begun_page == window_.page_bits.Extract(notice.immediate);
  const bool certain =
      followed ? state_.progress.before == Integrity::kVerified : !state_.watch.has_missed();
  return certain ? verdict : Integrity::kUnknown;
}

}  // namespace rdmad::soft

#include "dataplane/engines/soft/assembler.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/range.h"

namespace rdmad::soft {

Assembler::Assembler(uint32_t depth, const std::optional<RemoteWindow>& window,
                     Ring<Completion>& completions, QueuePairCounters& counters)
    : window_(window), completions_(completions), counters_(counters), receives_(depth) {}

void Assembler::FlushAll() {
  while (!receives_.empty()) {
    completions_.Push({.id = receives_.Pop().id, .status = CompletionStatus::kFlushed});
  }
}

void Assembler::Reset() {
  receives_.Clear();
  state_ = {};
}

Refusal Assembler::Place(const Packet& request, Integrity integrity, const Loss* loss) {
  const Opcode op = request.opcode;
  Refusal refusal = IsSend(op) || IsWrite(op) ? CheckForm(request) : Refusal::kUnknownOpcode;
  if (refusal == Refusal::kNone) refusal = IsSend(op) ? PlaceSend(request) : PlaceWrite(request);
  if (refusal != Refusal::kNone) return Count(refusal, request);

  state_.writing = IsWrite(op);
  state_.placed_bytes += request.payload.size();
  if (!EndsMessage(op)) return refusal;
  const uint32_t length = std::exchange(state_.placed_bytes, 0);
  if (IsWrite(op) && !HasImmediate(op)) return refusal;
  // A frame that is in doubt already may be a late one, and the packet the next frame's.
  if (integrity == Integrity::kVerified && std::exchange(DoubtOf(op), false)) {
    integrity = Integrity::kUnknown;
  }
  completions_.Push({.id = receives_.Pop().id,
                     .length = length,
                     .immediate = request.immediate,
                     .has_immediate = HasImmediate(op),
                     .is_write = IsWrite(op),
                     .integrity = integrity});
  if (loss != nullptr) completions_[completions_.size() - 1].FollowLoss(*loss);
  return refusal;
}

Refusal Assembler::FindSource(const Packet& request, std::span<const std::byte>& source) {
  std::span<std::byte> bytes;
  const Refusal refusal = Resolve(request, bytes);
  source = bytes;
  return Count(refusal, request);
}

Refusal Assembler::CheckForm(const Packet& request) const {
  const Opcode op = request.opcode;
  if (StartsMessage(op) ? in_message() : !in_message() || IsWrite(op) != state_.writing) {
    return Refusal::kOutOfPlace;
  }
  const size_t size = request.payload.size();
  const bool fits = EndsMessage(op) ? size <= state_.mtu_bytes : size == state_.mtu_bytes;
  return fits || (state_.has_own_packet_size && IsLoneUnreliableWrite(request))
             ? Refusal::kNone
             : Refusal::kWrongPacketSize;
}

Refusal Assembler::Resolve(const Packet& request, std::span<std::byte>& bytes) const {
  if (!window_) return Refusal::kNoRegion;
  const Reth& reth = request.reth;
  bytes = {};
  // The transport leaves the key and address of an empty request unchecked.
  if (reth.length == 0) return Refusal::kNone;
  if (reth.rkey != window_->rkey) return Refusal::kWrongRkey;
  if (!(IsWrite(request.opcode) ? window_->writable : window_->readable)) {
    return Refusal::kAccessDenied;
  }
  const uint64_t offset = reth.address - window_->iova;
  if (reth.address < window_->iova || !RangeFits(offset, reth.length, window_->bytes.size())) {
    return Refusal::kOutOfRange;
  }
  bytes = window_->bytes.subspan(offset, reth.length);
  return Refusal::kNone;
}

Refusal Assembler::PlaceSend(const Packet& request) {
  if (receives_.empty()) return Refusal::kNoReceive;
  const ReceiveRequest& receive = receives_.front();
  if (state_.placed_bytes + request.payload.size() > receive.length) return Refusal::kTooLarge;
  std::copy(request.payload.begin(), request.payload.end(), receive.data + state_.placed_bytes);
  return Refusal::kNone;
}

Refusal Assembler::PlaceWrite(const Packet& request) {
  if (StartsMessage(request.opcode)) {
    if (const Refusal refusal = Resolve(request, state_.target); refusal != Refusal::kNone) {
      return refusal;
    }
  }
  const std::span<std::byte> rest = state_.target.subspan(state_.placed_bytes);
  const size_t size = request.payload.size();
  if (EndsMessage(request.opcode) ? size != rest.size() : size >= rest.size()) {
    return Refusal::kWrongLength;
  }
  if (HasImmediate(request.opcode) && receives_.empty()) return Refusal::kNoReceive;
  if (MayChangePage(request) && !AnnouncePages(request)) return Refusal::kNoReceive;
  std::copy(request.payload.begin(), request.payload.end(), rest.begin());
  counters_.bytes_written.Add(size);
  return Refusal::kNone;
}

bool Assembler::AnnouncePages(const Packet& request) const {
  PageObserver& observer = *window_->observer;
  // A new frame takes the place of the page's last, even if it changes no byte there.
  if (HasImmediate(request.opcode) &&
      !observer.MayWrite(window_->page_bits.Extract(request.immediate))) {
    return false;
  }
  const std::span<const std::byte> bytes = state_.target;
  if (!HasReth(request.opcode) || bytes.empty()) return true;
  const uint64_t offset = bytes.data() - window_->bytes.data();
  const uint64_t first = offset / window_->page_bytes;
  const uint64_t last = (offset + bytes.size() - 1) / window_->page_bytes;
  for (uint64_t page = first; page <= last; ++page) {
    if (!observer.MayWrite(page)) return false;
  }
  for (uint64_t page = first; page <= last; ++page) observer.BeforeWrite(page);
  return true;
}

Refusal Assembler::Count(Refusal refusal, const Packet& request) {
  switch (refusal) {
    case Refusal::kNone:
      break;
    case Refusal::kTooLarge:
      counters_.overflowed_slot.AddSeen(state_.placed_bytes + request.payload.size());
      break;
    case Refusal::kNoReceive:
      counters_.no_receive_posted.Add();
      break;
    case Refusal::kWrongRkey:
      counters_.wrong_rkey.AddSeen(request.reth.rkey);
      break;
    case Refusal::kOutOfRange:
      counters_.out_of_range.Add();
      break;
    case Refusal::kNoRegion:
    case Refusal::kAccessDenied:
      counters_.access_denied.Add();
      break;
    case Refusal::kWrongPacketSize:
      counters_.wrong_size.AddSeen(request.payload.size());
      [[fallthrough]];
    default:
      counters_.invalid_request.Add();
  }
  return refusal;
}

void Assembler::FailReceiveAsTooLarge(const Packet& request) {
  completions_.Push({.id = receives_.Pop().id,
                     .length = static_cast<uint32_t>(state_.placed_bytes + request.payload.size()),
                     .status = CompletionStatus::kMessageTooLarge});
}

absl::Status Assembler::Explain(Refusal refusal, const Packet& request) const {
  const auto opcode = static_cast<int>(request.opcode);
  const char* const verb = IsWrite(request.opcode) ? "WRITE" : "READ";
  const Reth& reth = request.reth;
  switch (refusal) {
    case Refusal::kNoRegion:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer sent a %s, but this endpoint has no region; create it with one, or make the "
          "peer use SEND",
          verb));
    case Refusal::kOutOfPlace:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer sent opcode 0x%02x at PSN %d %s; check that remote.psn is the PSN of its first "
          "packet",
          opcode, request.psn.value(),
          in_message() ? "in the middle of a message" : "with no message begun"));
    case Refusal::kWrongPacketSize:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer sent a packet of %d bytes%s, but the path MTU is %d; give both sides the same "
          "MTU (remote.mtu_bytes)",
          request.payload.size(), EndsMessage(request.opcode) ? "" : " before the end of a message",
          state_.mtu_bytes));
    case Refusal::kWrongLength:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer announced a WRITE of %d bytes, but %s after %d; check the length in its RETH",
          state_.target.size(), EndsMessage(request.opcode) ? "ended it" : "had not ended it",
          state_.placed_bytes + request.payload.size()));
    case Refusal::kWrongRkey:
      return absl::PermissionDeniedError(absl::StrFormat(
          "the peer sent a %s with rkey %#x, but the region's is %#x; give it local.rkey", verb,
          reth.rkey, window_->rkey));
    case Refusal::kOutOfRange:
      return absl::PermissionDeniedError(absl::StrFormat(
          "the peer sent a %s of %d bytes at address %#x, outside the region's %d bytes at %#x; "
          "give it local.iova and the region's size",
          verb, reth.length, reth.address, window_->bytes.size(), window_->iova));
    case Refusal::kAccessDenied:
      return absl::PermissionDeniedError(
          absl::StrFormat("the peer sent a %s, which the region does not allow; create it with %s",
                          verb, IsWrite(request.opcode) ? "remote_write" : "remote_read"));
    default:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer sent opcode 0x%02x, but rdmad takes only SEND, WRITE and READ; make the peer "
          "use those",
          opcode));
  }
}

}  // namespace rdmad::soft

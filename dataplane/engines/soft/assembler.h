#pragma once

#include <optional>

#include "absl/status/status.h"
#include "base/ring.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/soft/counters.h"
#include "dataplane/engines/soft/packet.h"

namespace rdmad::soft {

// Why a request that came in sequence was not taken. It has changed no byte.
enum class Refusal {
  kNone,
  kNoReceive,
  kTooLarge,
  // The request is invalid.
  kUnknownOpcode,
  kNoRegion,
  kOutOfPlace,
  kWrongPacketSize,
  kWrongLength,
  // The request may not have the memory that it names.
  kWrongRkey,
  kOutOfRange,
  kAccessDenied,
};

// Puts the packets of SENDs into posted receives, and those of WRITEs into the region, for RC and
// UC alike. Sequence numbers are its caller's concern. For one thread.
class Assembler {
 public:
  Assembler(uint32_t depth, const std::optional<RemoteWindow>& window,
            Ring<Completion>& completions, QueuePairCounters& counters);

  // With `has_own_packet_size`, the MTU does not bound a UC WRITE that is one packet.
  void Start(uint32_t mtu_bytes, bool has_own_packet_size = false) {
    state_ = {.mtu_bytes = mtu_bytes, .has_own_packet_size = has_own_packet_size};
  }
  // Completes every posted receive as flushed.
  void FlushAll();
  void Reset();

  size_t posted() const { return receives_.size(); }
  void Post(const ReceiveRequest& request) { receives_.Push(request); }

  // If `request` ends a frame, that is no better than `integrity`, and follows any `loss`. Counts
  // what it refuses.
  Refusal Place(const Packet& request, Integrity integrity = Integrity::kVerified,
                const Loss* loss = nullptr);
  // Finds what a READ request asks for. Counts what it refuses.
  Refusal FindSource(const Packet& request, std::span<const std::byte>& source);
  // The ICRC does not vouch for this request, and so for the next frame of its kind.
  void Doubt(const Packet& request) { DoubtOf(request.opcode) = true; }
  // Whether `request` may change a page, which the frames before it must be entered for first.
  bool MayChangePage(const Packet& request) const {
    return IsWrite(request.opcode) && (HasReth(request.opcode) || HasImmediate(request.opcode)) &&
           window_ && window_->page_bytes > 0;
  }

  bool in_message() const { return state_.placed_bytes > 0; }
  // Forgets the message in progress. Its receive stays posted.
  void Abandon() { state_.placed_bytes = 0; }

  // After a refusal, these make it the cause of a broken connection.
  void FailReceiveAsTooLarge(const Packet& request);
  absl::Status Explain(Refusal refusal, const Packet& request) const;

 private:
  struct State {
    uint32_t mtu_bytes = 0;
    bool has_own_packet_size = false;
    // Of the message in progress. Its first packet is a full MTU, so 0 means between messages.
    uint32_t placed_bytes = 0;
    bool writing = false;
    // All that the WRITE in progress has named.
    std::span<std::byte> target;
    bool send_doubted = false;
    bool write_doubted = false;
  };

  bool& DoubtOf(Opcode op) { return IsSend(op) ? state_.send_doubted : state_.write_doubted; }
  // Returns false, and announces none, if the peer must wait for one of them.
  bool AnnouncePages(const Packet& request) const;
  Refusal CheckForm(const Packet& request) const;
  Refusal Resolve(const Packet& request, std::span<std::byte>& bytes) const;
  Refusal PlaceSend(const Packet& request);
  Refusal PlaceWrite(const Packet& request);
  Refusal Count(Refusal refusal, const Packet& request);

  const std::optional<RemoteWindow> window_;
  Ring<Completion>& completions_;
  QueuePairCounters& counters_;
  Ring<ReceiveRequest> receives_;
  State state_;
};

}  // namespace rdmad::soft

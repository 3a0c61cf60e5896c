// What crosses the engine seam for each message: work requests in, completions out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/drops.h"
#include "base/udp_address.h"
#include "dataplane/message.h"
#include "ring/frame.h"

namespace rdmad {

// Set in the ID of all that goes on a send queue, and in no other. Drivers get the opcodes of
// completions wrong, so this is what tells a receive.
inline constexpr uint64_t kSendIdBit = uint64_t{1} << 24;

// Requests have no default values, so that an array of them costs nothing until it is filled.
struct ReceiveRequest {
  uint64_t id;
  std::byte* data;
  uint32_t length;
  uint32_t lkey;
};

// For UDP, a device puts the whole Ethernet frame this far into a receive's buffer. A payload
// behind the usual 42 bytes of headers then starts on a cache line.
inline constexpr uint32_t kEthernetLeadBytes = 22;

// Whatever goes on the send queue.
struct SendRequest {
  uint64_t id;
  // The message is these, one after the other. They stay as they are until it has completed. A READ
  // has one.
  const LocalRange* ranges;
  uint32_t range_count;
  // Of them all.
  uint32_t length;
  // These two are for a WRITE or READ.
  uint64_t remote_address;
  uint32_t rkey;
  // In host byte order.
  uint32_t immediate;
  Operation operation;
  bool has_immediate;
  // An unsignalled send makes a completion only if it fails. It keeps its place in the send queue
  // until a later signalled one completes.
  bool signalled;
};

// Frames that an engine knows a UC or UDP peer to have sent, and that will never come.
struct Loss {
  // Of those that are certain.
  Drop cause{};
  uint64_t certain = 0;
  // From packets that were missing.
  uint64_t guessed = 0;
  // For UDP, if it is known.
  std::optional<uint8_t> destination;
  // Whether no frame of this connection follows.
  bool is_final = false;
};

// Every status but the first two leaves the queue pair in the error state.
enum class CompletionStatus : uint8_t {
  kSuccess,
  // A receive that has succeeded, after the `loss` that it has.
  kSuccessAfterLoss,
  // The queue pair was already in the error state.
  kFlushed,
  // A message was larger than the receive posted for it.
  kMessageTooLarge,
  // The responder refused the request, most often for its size.
  kRefusedByPeer,
  // The responder refused the rkey, range or kind of a WRITE or READ. Either side may report it.
  kAccessRefused,
  // The responder could not carry the request out.
  kFailedAtPeer,
  kRetriesExceeded,
  kRnrRetriesExceeded,
  kOtherFault,
};

struct Completion {
  struct LossCounts {
    uint32_t certain;
    uint32_t guessed;
  };

  Loss loss() const { return {loss_cause, lost.certain, lost.guessed, destination}; }
  // Whether it is a receive with the other's time, and its four members from `has_immediate` on.
  bool IsLike(const Completion& other) const {
    return (id & kSendIdBit) == 0 && time_ns == other.time_ns && Flags() == other.Flags();
  }
  uint32_t Flags() const {
    uint32_t flags = 0;
    std::memcpy(&flags, reinterpret_cast<const char*>(this) + offsetof(Completion, has_immediate),
                sizeof(flags));
    return flags;
  }
  void FollowLoss(const Loss& loss) {
    if (loss.certain == 0 && loss.guessed == 0) return;
    status = CompletionStatus::kSuccessAfterLoss;
    loss_cause = loss.cause;
    lost = {static_cast<uint32_t>(loss.certain), static_cast<uint32_t>(loss.guessed)};
  }

  uint64_t id = 0;
  // Bytes received. With kMessageTooLarge, how many had arrived when it overflowed, or 0 if the
  // engine cannot tell. Of a datagram from a socket, its length even if it did not fit.
  uint32_t length = 0;
  uint32_t immediate = 0;
  bool has_immediate = false;
  // A WRITE with an immediate uses up a receive, and leaves its buffer untouched.
  bool is_write = false;
  // As far as the engine can see. A device cannot see that earlier UC WRITEs were lost.
  Integrity integrity = Integrity::kVerified;
  CompletionStatus status = CompletionStatus::kSuccess;
  // For UDP from a device: whether that has found the IP and UDP checksums right.
  bool checksums_hold = false;
  // For UDP from a socket: which destination it came to, and from where. That is valid until the
  // next Poll.
  uint8_t destination = 0;
  Drop loss_cause{};
  const UdpAddress* source = nullptr;
  // When it arrived, since the Unix epoch. 0 if the engine does not say.
  int64_t time_ns = 0;
  // By `status`. A larger completion would cost every frame.
  union {
    // The engine's own words on a failure: a string that is never freed, or null.
    const char* detail = nullptr;
    LossCounts lost;
  };
};
static_assert(offsetof(Completion, status) - offsetof(Completion, has_immediate) == 3);

}  // namespace rdmad

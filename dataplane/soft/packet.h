// The RoCE v2 wire format, from the UDP payload inwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dataplane/base/address.h"

namespace rdmad::soft {

inline constexpr size_t kIpv4HeaderBytes = 20;
inline constexpr size_t kUdpHeaderBytes = 8;
// The base transport header (BTH).
inline constexpr size_t kBthBytes = 12;
inline constexpr size_t kIcrcBytes = 4;
// The longest run of extension headers is a WRITE's RETH with an immediate.
inline constexpr size_t kLongestExtensionBytes = 20;
inline constexpr size_t kLargestDatagram =
    kBthBytes + kLongestExtensionBytes + kLargestMtu + kIcrcBytes;
// What a link must carry besides an MTU of payload.
inline constexpr size_t kLinkOverheadBytes =
    kIpv4HeaderBytes + kUdpHeaderBytes + kLargestDatagram - kLargestMtu;

inline constexpr uint16_t kDefaultPartitionKey = 0xffff;

// A packet may carry any value; these are the ones that the engine acts on.
enum class Opcode : uint8_t {
  kSendFirst = 0x00,
  kSendMiddle = 0x01,
  kSendLast = 0x02,
  kSendLastWithImmediate = 0x03,
  kSendOnly = 0x04,
  kSendOnlyWithImmediate = 0x05,
  kReadResponseFirst = 0x0d,
  kAcknowledge = 0x11,
  kAtomicAcknowledge = 0x12,
};

constexpr bool IsReliableConnected(Opcode op) { return static_cast<uint8_t>(op) < 0x20; }
constexpr bool IsResponse(Opcode op) {
  return op >= Opcode::kReadResponseFirst && op <= Opcode::kAtomicAcknowledge;
}
constexpr bool IsSend(Opcode op) { return op <= Opcode::kSendOnlyWithImmediate; }
constexpr bool StartsMessage(Opcode op) {
  return op == Opcode::kSendFirst || op == Opcode::kSendOnly ||
         op == Opcode::kSendOnlyWithImmediate;
}
constexpr bool EndsMessage(Opcode op) { return IsSend(op) && op >= Opcode::kSendLast; }
constexpr bool HasImmediate(Opcode op) {
  return op == Opcode::kSendLastWithImmediate || op == Opcode::kSendOnlyWithImmediate;
}
constexpr Opcode SendOpcode(bool first, bool last, bool immediate) {
  if (!last) return first ? Opcode::kSendFirst : Opcode::kSendMiddle;
  if (first) return immediate ? Opcode::kSendOnlyWithImmediate : Opcode::kSendOnly;
  return immediate ? Opcode::kSendLastWithImmediate : Opcode::kSendLast;
}

// The first byte of an acknowledgement: three bits of kind, five of value.
namespace syndrome {
inline constexpr uint8_t kKindMask = 0xe0;
inline constexpr uint8_t kValueMask = 0x1f;
inline constexpr uint8_t kAck = 0x00;
// The value is an RNR timer code.
inline constexpr uint8_t kRnrNak = 0x20;
inline constexpr uint8_t kNak = 0x60;

// An ACK that advertises no credits, so that RNR NAKs alone pace the requester.
inline constexpr uint8_t kAckWithoutCredits = kAck | 0x1f;
inline constexpr uint8_t kSequenceError = kNak | 0;
inline constexpr uint8_t kInvalidRequest = kNak | 1;
inline constexpr uint8_t kRemoteAccessError = kNak | 2;
inline constexpr uint8_t kRemoteOperationError = kNak | 3;
}  // namespace syndrome

struct Packet {
  Opcode opcode = Opcode::kSendOnly;
  uint16_t partition_key = kDefaultPartitionKey;
  Qpn destination;
  Psn psn;
  bool ack_requested = false;
  // If HasImmediate(opcode).
  uint32_t immediate = 0;
  // For kAcknowledge. The message sequence number has 24 bits.
  uint8_t syndrome = 0;
  uint32_t message_sequence = 0;
  // Without padding. For an opcode that the engine does not know, all that follows the BTH.
  std::span<const std::byte> payload;
};

// Returns nothing if `datagram` is not well formed. Does not look at the ICRC.
std::optional<Packet> Decode(std::span<const std::byte> datagram);

// Returns the part of `buffer` that was used; its last four bytes are left for the ICRC.
std::span<std::byte> Encode(const Packet& packet, std::span<std::byte, kLargestDatagram> buffer);

}  // namespace rdmad::soft

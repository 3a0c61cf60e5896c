// The RoCE v2 wire format, from the UDP payload inwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dataplane/engines/settings.h"
#include "dataplane/engines/work.h"

namespace rdmad::soft {

inline constexpr size_t kIpv4HeaderBytes = 20;
inline constexpr size_t kIpv6HeaderBytes = 40;
inline constexpr size_t kUdpHeaderBytes = 8;
// The base transport header (BTH).
inline constexpr size_t kBthBytes = 12;
inline constexpr size_t kIcrcBytes = 4;
// The longest run of extension headers is a WRITE's RETH with an immediate.
inline constexpr size_t kLongestExtensionBytes = 20;
inline constexpr size_t kLargestDatagram =
    kBthBytes + kLongestExtensionBytes + kMaxMtu + kIcrcBytes;
// A UC WRITE that is one packet may fill a jumbo frame, as a Holoscan Sensor Bridge's does.
inline constexpr size_t kLargestLoneWriteDatagram = 9216;
static_assert(kUdpHeaderBytes + kLargestDatagram - kMaxMtu == kRoceOverheadBytes);

// How many packets a message takes.
constexpr uint32_t PacketCount(uint32_t length, uint32_t mtu_bytes) {
  return length == 0 ? 1 : (length - 1) / mtu_bytes + 1;
}

// The top three bits of the wire's opcode. A packet may carry any value.
enum class Service : uint8_t { kReliable = 0, kUnreliable = 1, kCongestion = 4 };

// The low five. A packet may carry any value; these are the ones that the engine acts on.
enum class Opcode : uint8_t {
  kSendFirst = 0x00,
  kSendMiddle = 0x01,
  kSendLast = 0x02,
  kSendLastWithImmediate = 0x03,
  kSendOnly = 0x04,
  kSendOnlyWithImmediate = 0x05,
  kWriteFirst = 0x06,
  kWriteMiddle = 0x07,
  kWriteLast = 0x08,
  kWriteLastWithImmediate = 0x09,
  kWriteOnly = 0x0a,
  kWriteOnlyWithImmediate = 0x0b,
  kReadRequest = 0x0c,
  kReadResponseFirst = 0x0d,
  kReadResponseMiddle = 0x0e,
  kReadResponseLast = 0x0f,
  kReadResponseOnly = 0x10,
  kAcknowledge = 0x11,
  kAtomicAcknowledge = 0x12,
};

template <typename... Opcodes>
constexpr bool IsOneOf(Opcode op, Opcodes... set) {
  return (((1U << static_cast<int>(set)) | ...) >> static_cast<int>(op) & 1) != 0;
}

constexpr bool IsSend(Opcode op) { return op <= Opcode::kSendOnlyWithImmediate; }
constexpr bool IsWrite(Opcode op) {
  return op >= Opcode::kWriteFirst && op <= Opcode::kWriteOnlyWithImmediate;
}
constexpr bool IsReadResponse(Opcode op) {
  return op >= Opcode::kReadResponseFirst && op <= Opcode::kReadResponseOnly;
}
constexpr bool IsResponse(Opcode op) {
  return op >= Opcode::kReadResponseFirst && op <= Opcode::kAtomicAcknowledge;
}
// The RDMA extended transport header (RETH) names remote memory.
constexpr bool HasReth(Opcode op) {
  using enum Opcode;
  return IsOneOf(op, kWriteFirst, kWriteOnly, kWriteOnlyWithImmediate, kReadRequest);
}
// The acknowledgement extended transport header (AETH).
constexpr bool HasAeth(Opcode op) {
  using enum Opcode;
  return IsOneOf(op, kReadResponseFirst, kReadResponseLast, kReadResponseOnly, kAcknowledge);
}
constexpr bool HasImmediate(Opcode op) {
  using enum Opcode;
  return IsOneOf(op, kSendLastWithImmediate, kSendOnlyWithImmediate, kWriteLastWithImmediate,
                 kWriteOnlyWithImmediate);
}
// These two are for requests.
constexpr bool StartsMessage(Opcode op) {
  using enum Opcode;
  return HasReth(op) || IsOneOf(op, kSendFirst, kSendOnly, kSendOnlyWithImmediate);
}
constexpr bool EndsMessage(Opcode op) {
  using enum Opcode;
  return !IsOneOf(op, kSendFirst, kSendMiddle, kWriteFirst, kWriteMiddle);
}

// For a SEND or WRITE, whose opcodes come in the same order.
constexpr Opcode RequestOpcode(Operation operation, bool first, bool last, bool immediate) {
  using enum Opcode;
  const Opcode send = !last   ? (first ? kSendFirst : kSendMiddle)
                      : first ? (immediate ? kSendOnlyWithImmediate : kSendOnly)
                              : (immediate ? kSendLastWithImmediate : kSendLast);
  const Opcode base = operation == Operation::kWrite ? kWriteFirst : kSendFirst;
  return static_cast<Opcode>(static_cast<int>(base) + static_cast<int>(send));
}
constexpr Opcode ReadResponseOpcode(bool first, bool last) {
  using enum Opcode;
  if (first) return last ? kReadResponseOnly : kReadResponseFirst;
  return last ? kReadResponseLast : kReadResponseMiddle;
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

struct Reth {
  uint64_t address = 0;
  uint32_t rkey = 0;
  // Of the whole message.
  uint32_t length = 0;
};

struct Packet {
  Service service = Service::kReliable;
  Opcode opcode = Opcode::kSendOnly;
  uint16_t partition_key = Marking::kDefaultPartitionKey;
  Qpn destination;
  Psn psn;
  bool ack_requested = false;
  // If HasReth(opcode).
  Reth reth;
  // If HasImmediate(opcode).
  uint32_t immediate = 0;
  // If HasAeth(opcode). The message sequence number has 24 bits.
  uint8_t syndrome = 0;
  uint32_t message_sequence = 0;
  // Without padding. For an opcode that the engine does not know, all that follows the BTH.
  std::span<const std::byte> payload;
};

inline bool IsLoneUnreliableWrite(const Packet& packet) {
  return packet.service == Service::kUnreliable &&
         IsOneOf(packet.opcode, Opcode::kWriteOnly, Opcode::kWriteOnlyWithImmediate);
}

// Returns nothing if `datagram` is not well formed. Does not look at the ICRC.
std::optional<Packet> Decode(std::span<const std::byte> datagram);

// Returns the part of `buffer` that was used; its last four bytes are left for the ICRC.
std::span<std::byte> Encode(const Packet& packet, std::span<std::byte, kLargestDatagram> buffer);
// The same, but it leaves the payload's place as it is.
std::span<std::byte> EncodeAround(const Packet& packet,
                                  std::span<std::byte, kLargestDatagram> buffer);

inline std::span<std::byte> PlaceOfPayload(std::span<std::byte> datagram, size_t payload_bytes) {
  return datagram.last(payload_bytes + -payload_bytes % 4 + kIcrcBytes).first(payload_bytes);
}

}  // namespace rdmad::soft

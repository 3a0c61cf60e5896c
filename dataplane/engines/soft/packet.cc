#include "dataplane/engines/soft/packet.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "base/copy.h"

namespace rdmad::soft {
namespace {

// Every header is a run of big-endian 32-bit words.
constexpr size_t kWordBytes = 4;

// The BTH's first word. The migration bit is set on a queue pair that has no alternate path.
constexpr int kServiceShift = 29;
constexpr int kOpcodeShift = 24;
constexpr uint32_t kOpcodeMask = 0x1f;
constexpr uint32_t kMigratedBit = 1U << 22;
constexpr int kPadShift = 20;
constexpr uint32_t kVersionMask = 0xfU << 16;
// The BTH's third word.
constexpr uint32_t kAckRequestBit = 1U << 31;
// The acknowledgement header.
constexpr int kSyndromeShift = 24;

uint32_t TakeWord(std::span<const std::byte>& bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data(), kWordBytes);
  bytes = bytes.subspan(kWordBytes);
  return be32toh(word);
}

std::byte* PutWord(std::byte* out, uint32_t word) {
  word = htobe32(word);
  std::memcpy(out, &word, kWordBytes);
  return out + kWordBytes;
}

bool TakeExtensions(std::span<const std::byte>& rest, Packet& packet) {
  const Opcode op = packet.opcode;
  if (rest.size() < (4 * HasReth(op) + HasImmediate(op) + HasAeth(op)) * kWordBytes) return false;
  if (HasReth(op)) {
    packet.reth.address = uint64_t{TakeWord(rest)} << 32;
    packet.reth.address |= TakeWord(rest);
    packet.reth.rkey = TakeWord(rest);
    packet.reth.length = TakeWord(rest);
  }
  if (HasImmediate(op)) packet.immediate = TakeWord(rest);
  if (HasAeth(op)) {
    const uint32_t word = TakeWord(rest);
    packet.syndrome = word >> kSyndromeShift;
    packet.message_sequence = word & Psn::kMax;
  }
  return true;
}

std::byte* PutExtensions(std::byte* out, const Packet& packet) {
  if (HasReth(packet.opcode)) {
    out = PutWord(out, packet.reth.address >> 32);
    out = PutWord(out, packet.reth.address);
    out = PutWord(out, packet.reth.rkey);
    out = PutWord(out, packet.reth.length);
  }
  if (HasImmediate(packet.opcode)) out = PutWord(out, packet.immediate);
  if (HasAeth(packet.opcode)) {
    out = PutWord(
        out, uint32_t{packet.syndrome} << kSyndromeShift | (packet.message_sequence & Psn::kMax));
  }
  return out;
}

}  // namespace

std::optional<Packet> Decode(std::span<const std::byte> datagram) {
  if (datagram.size() < kBthBytes + kIcrcBytes) return std::nullopt;
  std::span<const std::byte> rest = datagram.first(datagram.size() - kIcrcBytes);

  Packet packet;
  const uint32_t first = TakeWord(rest);
  if ((first & kVersionMask) != 0) return std::nullopt;
  packet.service = static_cast<Service>(first >> kServiceShift);
  packet.opcode = static_cast<Opcode>(first >> kOpcodeShift & kOpcodeMask);
  // Holoscan's emulator does not pad its last packet either.
  if ((datagram.size() > kLargestDatagram || datagram.size() % kWordBytes != 0) &&
      (datagram.size() > kLargestLoneWriteDatagram || !IsLoneUnreliableWrite(packet)))
      [[unlikely]] {
    return std::nullopt;
  }
  packet.partition_key = static_cast<uint16_t>(first);
  packet.destination = Qpn::Truncate(TakeWord(rest));
  const uint32_t third = TakeWord(rest);
  packet.ack_requested = (third & kAckRequestBit) != 0;
  packet.psn = Psn::Truncate(third);

  if (packet.service <= Service::kUnreliable && !TakeExtensions(rest, packet)) return std::nullopt;

  const size_t padding = (first >> kPadShift) & 3;
  if (padding > rest.size()) return std::nullopt;
  packet.payload = rest.first(rest.size() - padding);
  return packet;
}

std::span<std::byte> Encode(const Packet& packet, std::span<std::byte, kLargestDatagram> buffer) {
  const std::span<std::byte> datagram = EncodeAround(packet, buffer);
  CopyAll(packet.payload, PlaceOfPayload(datagram, packet.payload.size()).begin());
  return datagram;
}

std::span<std::byte> EncodeAround(const Packet& packet,
                                  std::span<std::byte, kLargestDatagram> buffer) {
  const uint32_t padding = -packet.payload.size() % kWordBytes;
  std::byte* out = buffer.data();
  out = PutWord(out, static_cast<uint32_t>(packet.service) << kServiceShift |
                         static_cast<uint32_t>(packet.opcode) << kOpcodeShift | kMigratedBit |
                         padding << kPadShift | packet.partition_key);
  out = PutWord(out, packet.destination.value());
  out = PutWord(out, (packet.ack_requested ? kAckRequestBit : 0) | packet.psn.value());
  out = PutExtensions(out, packet);
  out = std::fill_n(out + packet.payload.size(), padding, std::byte{0});
  return {buffer.data(), out + kIcrcBytes};
}

}  // namespace rdmad::soft

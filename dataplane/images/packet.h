#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/udp_address.h"

namespace rdmad::images {

// A datagram's payload, or an RDMA message.
struct Packet {
  // From its header on. With `in_place`, only the header's bytes are the packet's.
  std::span<const std::byte> bytes;
  // Where the rest lies, if it was received into a place that had been foreseen.
  const std::byte* in_place = nullptr;
  // Null but for UDP.
  const UdpAddress* source = nullptr;
  int64_t time_ns = 0;
  uint32_t immediate = 0;
  uint8_t channel = 0;
  bool is_verified = true;
};

// A packet's share of an image.
struct Piece {
  // From 0 up to the plan's modulus.
  uint64_t number = 0;
  // Its bit in the mask.
  uint32_t index = 0;
  uint32_t offset = 0;
  std::span<const std::byte> payload;
};

}  // namespace rdmad::images

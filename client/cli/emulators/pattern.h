// The test pattern that `rdmactl send` sends. A frame can be checked with nothing but its
// immediate.
//
// The payload is little-endian 64-bit words, the last cut short if need be. Word k is
// counter + k * 0x9e3779b97f4a7c15 modulo 2^64, so a word from another frame or place shows. The
// counter is bits 31:8 of the immediate, which by default are the frame's number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rdmad {

constexpr uint32_t PatternImmediate(uint64_t frame_number, uint8_t channel) {
  return static_cast<uint32_t>(frame_number << 8) | channel;
}

// What stands in for the immediate of a page with metadata, whose frame number has 16 bits.
constexpr uint32_t PagePatternKey(uint64_t frame_number) {
  return PatternImmediate(frame_number & UINT16_MAX, 0);
}

void FillPattern(uint32_t immediate, std::span<std::byte> payload);
bool MatchesPattern(uint32_t immediate, std::span<const std::byte> payload);

}  // namespace rdmad

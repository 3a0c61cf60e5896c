// The test pattern that `rdmactl send` sends. A frame can be checked with nothing but its
// immediate.
//
// The immediate has the channel in bits 7:0, and in bits 31:8 a counter: the frame's number modulo
// 2^24. The payload is little-endian 64-bit words, the last cut short if need be. Word k is
// counter + k * 0x9e3779b97f4a7c15 modulo 2^64, so a word from another frame or place shows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rdmad {

constexpr uint32_t PatternImmediate(uint64_t frame_number, uint8_t channel) {
  return static_cast<uint32_t>(frame_number << 8) | channel;
}

void FillPattern(uint32_t immediate, std::span<std::byte> payload);
bool MatchesPattern(uint32_t immediate, std::span<const std::byte> payload);

}  // namespace rdmad

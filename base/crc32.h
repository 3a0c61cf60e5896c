#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace rdmad {

// The CRC-32 of zlib and Ethernet. `before` is that of the bytes that precede these.
uint32_t Crc32(std::span<const std::byte> bytes, uint32_t before = 0);

// As a PageTable takes it.
inline uint32_t Crc32OfWhole(std::span<const std::byte> bytes) { return Crc32(bytes); }

}  // namespace rdmad

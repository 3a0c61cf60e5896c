#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "base/bit_field.h"
#include "dataplane/metadata_format.h"

namespace rdmad {

// A number in each datagram that rises by one.
struct PayloadCounter {
  bool operator==(const PayloadCounter&) const = default;

  bool FitsIn(std::span<const std::byte> payload) const { return payload.size() >= offset + bytes; }
  uint64_t ValueIn(std::span<const std::byte> payload) const {
    uint64_t value = 0;
    for (uint32_t i = 0; i < bytes; ++i) {
      value =
          value << 8 | static_cast<uint8_t>(payload[offset + (little_endian ? bytes - 1 - i : i)]);
    }
    return value;
  }

  uint32_t offset = 0;
  uint32_t bytes = 0;
  bool little_endian = false;
};

// What a sender's immediates, pages and datagrams mean. Errors name the members as the API does.
struct Framing {
  bool operator==(const Framing&) const = default;

  BitField channel_bits{7, 0};
  BitField counter_bits;
  std::optional<PayloadCounter> payload_counter;
  // Where the counter wraps. By default where its bits run out.
  std::optional<uint64_t> counter_modulus;
  // By default 31:8 if the region has pages.
  std::optional<BitField> page_bits;
  // The record that follows the frame in each page.
  std::optional<MetadataFormat> metadata;
  // The room for the frame before that record. By default the record ends the page.
  std::optional<uint64_t> frame_bytes;
  // With metadata the first is set by default, unless the second is.
  bool check_frame_crc = false;
  bool skip_frame_crc = false;
};

// A Framing as it is in force.
struct FrameFormat {
  BitField channel_bits;
  BitField counter_bits;
  std::optional<PayloadCounter> payload_counter;
  // 0 without a counter.
  uint64_t counter_modulus = 0;
  // Empty unless WRITEs make pages.
  BitField page_bits;
  std::optional<MetadataFormat> metadata;
  // 0 without metadata.
  uint64_t frame_bytes = 0;
  bool check_frame_crc = false;
};

}  // namespace rdmad

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ring/frame.h"

namespace rdmad {

// The layout of a record that a sender writes after each frame.
struct MetadataFormat {
  struct Field {
    bool operator==(const Field&) const = default;

    uint32_t offset = 0;
    uint32_t bytes = 0;
  };

  bool operator==(const MetadataFormat&) const = default;

  // Where the record starts in a page with this much room for the frame, and where it ends.
  constexpr uint64_t RecordOffset(uint64_t frame_bytes) const {
    return (frame_bytes + alignment - 1) / alignment * alignment;
  }
  constexpr uint64_t PageBytes(uint64_t frame_bytes) const {
    return RecordOffset(frame_bytes) + record_bytes;
  }

  bool IsSound() const;
  FrameMetadata Decode(std::span<const std::byte> record) const;
  void Encode(const FrameMetadata& metadata, std::span<std::byte> record) const;
  // What the record's `crc` is for these bytes.
  uint32_t CrcOf(std::span<const std::byte> frame) const;

  uint32_t alignment = 1;
  uint32_t record_bytes = 0;
  // What is XORed into zlib's CRC-32.
  uint32_t crc_mask = 0;
  Field flags;
  Field psn;
  Field crc;
  Field seconds;
  Field nanoseconds;
  Field written_bytes;
  Field frame_number;
  bool little_endian = false;
};

}  // namespace rdmad

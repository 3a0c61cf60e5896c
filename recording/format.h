// The bytes of a recording; docs/recording.md describes them. Every release reads all that an
// earlier one wrote, so a change here needs a new version and a reader for the old.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/crc32.h"
#include "ring/frame.h"

namespace rdmad::recording {

static_assert(std::endian::native == std::endian::little, "the structs are written as they are");

inline constexpr uint32_t kVersion = 1;
inline constexpr std::array<char, 8> kMagic = {'R', 'D', 'M', 'A', 'D', 'I', 'D', 'X'};

struct IndexRecord {
  static constexpr uint8_t kHasImmediate = 1;
  // Without it, the flags and the error in the frame's RogueHeader are 0.
  static constexpr uint8_t kHasMarkedHeader = 2;

  uint64_t end_offset() const { return offset + length; }
  bool is_damaged() const { return integrity == static_cast<uint8_t>(Integrity::kDamaged); }

  uint64_t sequence = 0;
  int64_t time_ns = 0;
  // Of the payload, in the data file.
  uint64_t offset = 0;
  uint32_t length = 0;
  uint32_t immediate = 0;
  // Of the payload.
  uint32_t checksum = 0;
  uint16_t channel = 0;
  // The API's Frame.Integrity.
  uint8_t integrity = 0;
  uint8_t flags = 0;
  uint32_t reserved = 0;
  uint32_t seal = 0;
};

// Stands before each payload in the data file, as SLAC's Rogue has it.
struct RogueHeader {
  static RogueHeader For(const IndexRecord& record) {
    RogueHeader header{.size = record.length + kCountedBytes,
                       .channel = static_cast<uint8_t>(record.channel)};
    if ((record.flags & IndexRecord::kHasMarkedHeader) == 0) return header;
    header.flags = kStartOfFrame;
    if (record.is_damaged()) header.error = record.integrity;
    return header;
  }
  bool operator==(const RogueHeader&) const = default;

  // The size counts the rest of the header too.
  static constexpr uint32_t kCountedBytes = 4;
  // As Rogue's own RoCE server sets it.
  static constexpr uint16_t kStartOfFrame = 2;

  uint32_t size = 0;
  uint16_t flags = 0;
  // To Rogue, any but 0 means that the frame is bad.
  uint8_t error = 0;
  uint8_t channel = 0;
};

struct IndexHeader {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  // From 1 in a rotated recording, and otherwise 0.
  uint32_t part = 0;
  uint64_t endpoint_id = 0;
  // What the parts before this one hold: how many frames, and the sequence number after their last.
  // With these, a recording can go on though its earlier parts have been moved away.
  uint64_t earlier_frames = 0;
  uint64_t earlier_end_sequence = 0;
  std::array<char, 64> endpoint_name{};
  // Of the name of the reader that the part was begun with; 0 for an unnamed one.
  uint32_t reader_checksum = 0;
  std::array<char, 16> reserved{};
  uint32_t seal = 0;
};

static_assert(sizeof(RogueHeader) == 8 && sizeof(IndexRecord) == 48 && sizeof(IndexHeader) == 128);

constexpr uint64_t OffsetOfRecord(uint64_t number) {
  return sizeof(IndexHeader) + number * sizeof(IndexRecord);
}

inline uint32_t Checksum(std::span<const std::byte> bytes) { return Crc32(bytes); }
inline uint32_t Checksum(std::string_view text) { return Checksum(std::as_bytes(std::span(text))); }

template <typename T>
std::span<std::byte> BytesOf(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// A header's or record's last member is the checksum of the others.
template <typename T>
uint32_t SealOf(const T& value) {
  return Checksum(std::as_bytes(std::span(&value, 1)).first(offsetof(T, seal)));
}

}  // namespace rdmad::recording

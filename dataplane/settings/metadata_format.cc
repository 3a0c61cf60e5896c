#include "dataplane/metadata_format.h"

#include <algorithm>
#include <array>

#include "base/crc32.h"
#include "base/range.h"

namespace rdmad {
namespace {

uint64_t GetField(std::span<const std::byte> record, MetadataFormat::Field field) {
  uint64_t value = 0;
  for (const std::byte byte : record.subspan(field.offset, field.bytes)) {
    value = value << 8 | static_cast<uint8_t>(byte);
  }
  return value;
}

void PutField(std::span<std::byte> record, MetadataFormat::Field field, uint64_t value) {
  for (uint32_t i = field.bytes; i > 0; --i, value >>= 8) {
    record[field.offset + i - 1] = static_cast<std::byte>(value);
  }
}

}  // namespace

bool MetadataFormat::IsSound() const {
  const auto fits = [this](const Field& field) {
    return field.bytes <= sizeof(uint64_t) && RangeFits(field.offset, field.bytes, record_bytes);
  };
  return alignment > 0 && frame_number.bytes <= sizeof(FrameMetadata::frame_number) &&
         std::ranges::all_of(
             std::array{flags, psn, crc, seconds, nanoseconds, written_bytes, frame_number}, fits);
}

FrameMetadata MetadataFormat::Decode(std::span<const std::byte> record) const {
  const auto word = [&](Field field) { return static_cast<uint32_t>(GetField(record, field)); };
  return {.seconds = GetField(record, seconds),
          .written_bytes = GetField(record, written_bytes),
          .nanoseconds = word(nanoseconds),
          .flags = word(flags),
          .psn = word(psn),
          .crc = word(crc),
          .frame_number = word(frame_number)};
}

void MetadataFormat::Encode(const FrameMetadata& metadata, std::span<std::byte> record) const {
  std::ranges::fill(record, std::byte{0});
  PutField(record, flags, metadata.flags);
  PutField(record, psn, metadata.psn);
  PutField(record, crc, metadata.crc);
  PutField(record, seconds, metadata.seconds);
  PutField(record, nanoseconds, metadata.nanoseconds);
  PutField(record, written_bytes, metadata.written_bytes);
  PutField(record, frame_number, metadata.frame_number);
}

uint32_t MetadataFormat::CrcOf(std::span<const std::byte> frame) const {
  return Crc32(frame) ^ crc_mask;
}

}  // namespace rdmad

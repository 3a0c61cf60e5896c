#include "dataplane/metadata_format.h"

#include <algorithm>
#include <array>

#include "base/crc32.h"
#include "base/range.h"
#include "dataplane/framing.h"

namespace rdmad {
namespace {

uint64_t GetField(std::span<const std::byte> record, MetadataFormat::Field field,
                  bool little_endian) {
  return PayloadCounter{field.offset, field.bytes, little_endian}.ValueIn(record);
}

void PutField(std::span<std::byte> record, MetadataFormat::Field field, uint64_t value,
              bool little_endian) {
  for (uint32_t i = field.bytes; i > 0; --i, value >>= 8) {
    record[field.offset + (little_endian ? field.bytes - i : i - 1)] =
        static_cast<std::byte>(value);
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
  const auto word = [&](Field field) {
    return static_cast<uint32_t>(GetField(record, field, little_endian));
  };
  return {.seconds = GetField(record, seconds, little_endian),
          .written_bytes = GetField(record, written_bytes, little_endian),
          .nanoseconds = word(nanoseconds),
          .flags = word(flags),
          .psn = word(psn),
          .crc = word(crc),
          .frame_number = word(frame_number)};
}

void MetadataFormat::Encode(const FrameMetadata& metadata, std::span<std::byte> record) const {
  std::ranges::fill(record, std::byte{0});
  PutField(record, flags, metadata.flags, little_endian);
  PutField(record, psn, metadata.psn, little_endian);
  PutField(record, crc, metadata.crc, little_endian);
  PutField(record, seconds, metadata.seconds, little_endian);
  PutField(record, nanoseconds, metadata.nanoseconds, little_endian);
  PutField(record, written_bytes, metadata.written_bytes, little_endian);
  PutField(record, frame_number, metadata.frame_number, little_endian);
}

uint32_t MetadataFormat::CrcOf(std::span<const std::byte> frame) const {
  return Crc32(frame) ^ crc_mask;
}

}  // namespace rdmad

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace rdmad {

// Where the parts lie in what is known of an image besides its pixels. The frame number comes
// first. Its layout is part of the API.
struct ImageRecordLayout {
  static constexpr uint32_t WholeWords(uint32_t bytes) { return (bytes + 7) / 8 * 8; }
  static constexpr uint32_t kFieldsOffset = sizeof(uint64_t);

  constexpr uint32_t mask_offset() const { return kFieldsOffset + field_count * sizeof(uint64_t); }
  constexpr uint32_t mask_bytes() const { return WholeWords((packet_count + 7) / 8); }
  constexpr uint32_t header_offset() const { return mask_offset() + mask_bytes(); }
  constexpr uint32_t bytes() const { return header_offset() + WholeWords(header_bytes); }

  uint32_t field_count = 0;
  uint32_t packet_count = 0;
  uint32_t header_bytes = 0;
};

// Reads one such record, which must outlive it.
class ImageRecord {
 public:
  ImageRecord(const ImageRecordLayout& layout, const std::byte* bytes)
      : layout_(layout), bytes_(bytes) {}

  uint64_t frame_number() const { return WordAt(0); }
  // Of the packet that came first.
  uint64_t field(size_t index) const {
    return WordAt(ImageRecordLayout::kFieldsOffset + index * sizeof(uint64_t));
  }
  std::span<const std::byte> header() const {
    return {bytes_ + layout_.header_offset(), layout_.header_bytes};
  }
  // A bit for each packet, the lowest first.
  std::span<const std::byte> mask() const {
    return {bytes_ + layout_.mask_offset(), (layout_.packet_count + 7) / 8};
  }
  bool has_packet(size_t index) const {
    return (static_cast<uint8_t>(mask()[index / 8]) >> index % 8 & 1) != 0;
  }

 private:
  uint64_t WordAt(size_t offset) const {
    uint64_t word = 0;
    std::memcpy(&word, bytes_ + offset, sizeof(word));
    return word;
  }

  ImageRecordLayout layout_;
  const std::byte* bytes_;
};

}  // namespace rdmad

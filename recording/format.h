// The bytes of a recording; docs/recording.md describes them. Every release reads all that an
// earlier one wrote, so a change here needs a new version and a reader for the old.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "base/crc32.h"
#include "ring/frame.h"

namespace rdmad::recording {

static_assert(std::endian::native == std::endian::little, "the structs are written as they are");

inline constexpr uint32_t kVersion = 2;
inline constexpr std::array<char, 8> kMagic = {'R', 'D', 'M', 'A', 'D', 'I', 'D', 'X'};

// Ends each entry of the index.
struct EntryTail {
  // The kinds below these are FrameKinds, and 0 is a frame of format 1.
  static constexpr uint8_t kEvent = 128;
  static constexpr uint8_t kEventText = 129;
  // TextRecords at the start of a part, with the API's Layout as JSON.
  static constexpr uint8_t kLayoutText = 130;

  // The frames before it in this part.
  uint64_t number = 0;
  uint8_t kind = 0;
  std::array<uint8_t, 3> reserved{};
  uint32_t seal = 0;
};

// An image's payload ends with its ImageRecord.
struct ImageDetail {
  std::array<std::byte, 28> source{};
  uint32_t record_bytes = 0;
  uint64_t frame_number = 0;
};

// A frame's entry. An entry of any kind is read as one of these.
struct IndexRecord {
  static constexpr uint8_t kHasImmediate = 1;
  // Without it, the flags and the error in the frame's RogueHeader are 0.
  static constexpr uint8_t kHasMarkedHeader = 2;
  static constexpr uint8_t kHasMetadata = 4;
  static constexpr uint8_t kHasSource = 8;
  static constexpr uint8_t kHasImage = 16;

  bool is_frame() const { return tail.kind < EntryTail::kEvent; }
  std::optional<FrameMetadata> metadata() const { return Detail<FrameMetadata>(kHasMetadata); }
  std::optional<DatagramSource> source() const { return Detail<DatagramSource>(kHasSource); }
  void set_metadata(const FrameMetadata& metadata) {
    // Without its padding.
    std::memcpy(detail.data(), &metadata, offsetof(FrameMetadata, frame_number) + sizeof(uint32_t));
    flags |= kHasMetadata;
  }
  void set_source(const DatagramSource& source) {
    std::memcpy(detail.data(), &source, sizeof(source));
    flags |= kHasSource;
  }
  std::optional<ImageDetail> image() const { return Detail<ImageDetail>(kHasImage); }
  // Keeps the source.
  void set_image(std::span<const std::byte> image_record) {
    auto image = std::bit_cast<ImageDetail>(detail);
    image.record_bytes = image_record.size();
    std::memcpy(&image.frame_number, image_record.data(), sizeof(image.frame_number));
    detail = std::bit_cast<decltype(detail)>(image);
    flags |= kHasImage;
  }
  // Without an image's record.
  uint32_t frame_length() const {
    return length - std::min(length, image().value_or(ImageDetail()).record_bytes);
  }
  template <typename T>
  std::optional<T> Detail(uint8_t flag) const {
    std::array<std::byte, sizeof(T)> bytes{};
    std::copy_n(detail.begin(), bytes.size(), bytes.begin());
    return (flags & flag) != 0 ? std::optional(std::bit_cast<T>(bytes)) : std::nullopt;
  }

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
  std::array<std::byte, 40> detail{};
  EntryTail tail;
};

// The reason, a zero byte and the text start in `words`, and go on in the TextRecords that follow.
struct EventRecord {
  // Of the frame that follows it.
  uint64_t sequence = 0;
  int64_t time_ns = 0;
  uint64_t lost_count = 0;
  uint64_t repeat_count = 0;
  uint8_t kind = 0;
  uint8_t certainty = 0;
  uint16_t word_bytes = 0;
  std::array<char, 44> words{};
  EntryTail tail;
};

inline constexpr size_t kMostEventWordBytes = 524;
inline constexpr size_t kMostEntriesOfAnEvent = 7;

struct TextRecord {
  std::array<char, 80> words{};
  EntryTail tail;
};

// Format 1 has only frames, and of each only what stands before `detail`.
struct Format1Record {
  std::array<std::byte, offsetof(IndexRecord, detail)> frame{};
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
  // Of the events after the earlier parts' last frame: see Progress. Format 1 has zeros.
  std::array<std::byte, 16> earlier_events{};
  uint32_t seal = 0;
};

static_assert(sizeof(RogueHeader) == 8 && sizeof(IndexHeader) == 128 &&
              sizeof(Format1Record) == 48);
static_assert(sizeof(IndexRecord) == 96 && sizeof(EventRecord) == 96 && sizeof(TextRecord) == 96);

struct IndexLayout {
  // In format 2, eight zeros follow the header. So a program that takes the rest for records of
  // format 1 gets an error from its size, and no wrong frames.
  constexpr uint64_t OffsetOf(uint64_t entry) const {
    return sizeof(IndexHeader) +
           (version == 1 ? entry * sizeof(Format1Record) : 8 + entry * sizeof(IndexRecord));
  }
  constexpr uint64_t EntriesIn(uint64_t index_size) const {
    return (index_size - std::min(index_size, OffsetOf(0))) / (OffsetOf(1) - OffsetOf(0));
  }

  uint32_t version = kVersion;
};

inline uint32_t Checksum(std::span<const std::byte> bytes) { return Crc32(bytes); }
inline uint32_t Checksum(std::string_view text) { return Checksum(std::as_bytes(std::span(text))); }

template <typename T>
std::span<std::byte> BytesOf(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// The last four bytes of a header or entry are the checksum of the others.
template <typename T>
uint32_t SealOf(const T& value) {
  return Checksum(std::as_bytes(std::span(&value, 1)).first(sizeof(T) - sizeof(uint32_t)));
}

}  // namespace rdmad::recording

#pragma once

#include <array>
#include <optional>
#include <vector>

#include "recording/contents.h"
#include "recording/hdf5/series.h"
#include "recording/part_reader.h"
#include "ring/image_record.h"

namespace rdmad::recording::hdf5 {

// The datasets of a recording, and how frames and events become their rows. docs/hdf5.md describes
// them.
class Schema {
 public:
  // A frame has a row in each of the columns. Here those are packed, one after the other.
  struct Unpacked {
    RecordedFrame frame;
    // Of what it has in the stream.
    uint64_t offset = 0;
  };

  static constexpr size_t kEventBytes = 608;
  using EventRow = std::array<std::byte, kEventBytes>;

  static absl::StatusOr<Schema> Of(const Contents& contents);

  // The frames' first bytes, if they have a shape.
  const std::optional<Series::Shape>& arrays() const { return arrays_; }
  uint64_t array_bytes() const { return array_bytes_; }
  // Their other bytes, if they can have any.
  const std::optional<Series::Shape>& stream() const { return stream_; }
  // The first is `sequence`, and the second the time.
  const std::vector<Series::Shape>& columns() const { return columns_; }
  const Series::Shape& events() const { return events_; }
  std::vector<const Series::Shape*> All() const;
  size_t row_bytes() const { return row_bytes_; }

  void Pack(const Entry& entry, uint64_t offset, std::span<std::byte> row) const;
  // Nothing if it is corrupt. The frame's length includes that of any `image_record`.
  std::optional<Unpacked> Unpack(std::span<const std::byte> row,
                                 std::vector<std::byte>& image_record) const;
  static EventRow Pack(const Event& event);
  static std::optional<Event> Unpack(const EventRow& row);

 private:
  Schema() = default;
  void AddColumn(std::string path, Handle type, std::string description = "", hsize_t width = 0);
  void AddImageColumns(const std::vector<std::string>& fields);

  bool has_frame_numbers_ = false;
  bool has_sources_ = false;
  bool has_sender_metadata_ = false;
  ImageRecordLayout image_;
  std::optional<Series::Shape> arrays_;
  uint64_t array_bytes_ = 0;
  std::optional<Series::Shape> stream_;
  std::vector<Series::Shape> columns_;
  Series::Shape events_;
  size_t row_bytes_ = 0;
};

}  // namespace rdmad::recording::hdf5

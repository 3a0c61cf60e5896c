#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/image_format.h"
#include "ring/image_record.h"

namespace rdmad::images {

// An ImageFormat that is known to be sound, with its names looked up and its defaults filled in.
// Its places cover the image, and do not overlap.
struct Plan {
  static constexpr uint32_t kMostPackets = 1 << 18;
  static constexpr uint64_t kMostBytes = 1 << 30;
  static constexpr uint32_t kLongestPacketBytes = 1 << 24;
  static constexpr uint32_t kWidestWindow = 256;

  struct Condition {
    uint32_t field = 0;
    uint64_t value = 0;
  };
  struct Axis : ImageFormat::Axis {
    uint32_t field_index = 0;
  };
  struct Place {
    uint32_t offset = 0;
    uint32_t bytes = 0;
  };

  static absl::StatusOr<Plan> Of(const ImageFormat& format, const ArrayFormat& array);

  uint32_t packet_count() const { return places.size(); }
  // Whether packets say where they start in bytes, so that the places are only blocks of the mask.
  bool takes_offsets() const { return axes.back().is_offset; }
  bool IsExpected(uint32_t index) const {
    const std::optional<ImageFormat::Readout>& readout = format.readout;
    return !readout || index % readout->period - readout->first < readout->count;
  }
  // How many channels it names, or 0 if any will do.
  uint64_t ChannelsNamed() const;
  uint32_t longest_packet_bytes() const { return payload_offset + format.packet_bytes; }

  // How far `to` lies after `from`, by the shorter way round.
  int64_t Distance(uint64_t from, uint64_t to) const;
  // A Piece's number as the sender has it, and the other way.
  uint64_t FrameNumberOf(uint64_t number) const { return number + format.frame.skips_zero; }
  uint64_t NumberOf(uint64_t frame_number) const {
    return Wrap(frame_number - format.frame.skips_zero);
  }
  uint64_t Wrap(uint64_t number) const {
    return number < modulus - 1 || modulus == 0 ? number : number % modulus;
  }

  ImageFormat format;
  // The format's, and then the one for the channel.
  std::vector<ImageFormat::Field> fields;
  std::vector<Condition> match;
  std::vector<Condition> ignore;
  uint32_t frame_field = 0;
  std::optional<uint32_t> high_field;
  // 0 stands for 2^64.
  uint64_t modulus = 0;
  std::vector<Axis> axes;
  uint32_t payload_offset = 0;
  uint32_t image_bytes = 0;
  std::vector<Place> places;
  uint32_t expected_count = 0;
  // Whether a SPEAD packet's offset in its heap is its offset on the last axis, and decides no
  // more.
  bool has_plain_heaps = false;
  ImageRecordLayout record;
};

// The bits that its values have.
uint32_t WidthOf(const ImageFormat::Field& field);

}  // namespace rdmad::images

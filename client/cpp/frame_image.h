#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "rdmad/v1/image.pb.h"
#include "ring/image_record.h"

namespace rdmad {

// What is known of an image besides its pixels. It outlives its frame.
class FrameImage {
 public:
  FrameImage(std::shared_ptr<const v1::Layout> layout, const ImageRecordLayout& places,
             const std::byte* record)
      : layout_(std::move(layout)), places_(places), record_(record, record + places.bytes()) {}

  // Has the dtype and the shape.
  const v1::Layout& layout() const { return *layout_; }
  uint64_t frame_number() const { return parts().frame_number(); }
  uint32_t packet_count() const { return places_.packet_count; }
  bool has_packet(uint32_t index) const {
    return index < packet_count() && parts().has_packet(index);
  }

  // These two are of the packet that came first. Nothing if the description has no such field.
  std::optional<uint64_t> header(std::string_view field) const {
    const auto& names = layout_->header_fields();
    const auto found = std::find(names.begin(), names.end(), field);
    return found != names.end() ? std::optional(parts().field(found - names.begin()))
                                : std::nullopt;
  }
  std::span<const std::byte> raw_header() const { return parts().header(); }

  // All of the above, as the ring has it.
  std::span<const std::byte> record() const { return record_; }

 private:
  ImageRecord parts() const { return {places_, record_.data()}; }

  std::shared_ptr<const v1::Layout> layout_;
  ImageRecordLayout places_;
  std::vector<std::byte> record_;
};

}  // namespace rdmad

#include "client/cli/commands/numbering.h"

#include "base/status.h"
#include "client/cli/emulators/image_plan.h"

namespace rdmad::cli {

absl::StatusOr<Numbering> Numbering::Of(const v1::Endpoint& endpoint) {
  Numbering self;
  const v1::Options& options = self.options_ = endpoint.options();
  self.modulus_ = options.counter_modulus();
  if (!options.counter_bits().empty()) {
    RDMAD_ASSIGN_OR_RETURN(self.bits_, BitField::Parse(options.counter_bits()));
  }
  if (endpoint.has_image()) {
    RDMAD_ASSIGN_OR_RETURN(const images::Plan plan, ImagePlanOf(endpoint));
    self.source_ = Source::kImage;
    self.modulus_ = plan.modulus;
    self.may_skip_ = plan.format.frame.may_skip;
  } else if (options.counter_bytes() > 0) {
    self.source_ = Source::kPayload;
    self.has_several_ = endpoint.destinations_size() > 1;
  } else if (!self.bits_.empty()) {
    self.source_ = Source::kImmediate;
  } else if (const uint32_t bytes = endpoint.metadata_layout().frame_number().width_bytes()) {
    self.source_ = Source::kMetadata;
    self.modulus_ = uint64_t{1} << 8 * std::min(bytes, 4U);
  }
  return self;
}

std::optional<uint64_t> Numbering::NumberOf(const recording::Entry& entry) const {
  const recording::IndexRecord& record = entry.record;
  if (source_ == Source::kImage && entry.image_record.size() >= sizeof(uint64_t)) {
    return ImageRecord({}, entry.image_record.data()).frame_number();
  }
  if (source_ == Source::kImmediate && (record.flags & record.kHasImmediate) != 0) {
    return bits_.Extract(record.immediate);
  }
  if (source_ == Source::kMetadata && record.metadata()) return record.metadata()->frame_number;
  const size_t start = options_.counter_offset_bytes();
  const size_t width = options_.counter_bytes();
  if (source_ != Source::kPayload || entry.payload.size() < start + width)
    return entry.frame_number;
  const bool is_little = options_.counter_byte_order() == v1::Options::LITTLE;
  uint64_t number = 0;
  for (size_t i = 0; i < width; ++i) {
    number =
        number << 8 | static_cast<uint8_t>(entry.payload[start + (is_little ? width - 1 - i : i)]);
  }
  return number;
}

int64_t Numbering::Distance(uint64_t from, uint64_t to) const {
  const uint64_t ahead = Before(to, from);
  return static_cast<int64_t>(ahead > modulus_ / 2 ? ahead - modulus_ : ahead);
}

uint64_t Numbering::Before(uint64_t number, uint64_t steps) const {
  if (modulus_ == 0) return number - steps;
  number %= modulus_;
  steps %= modulus_;
  return number - steps + (number < steps ? modulus_ : 0);
}

}  // namespace rdmad::cli

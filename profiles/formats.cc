#include "profiles/formats.h"

#include <google/protobuf/util/time_util.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "profiles/profiles.h"

namespace rdmad::profiles {
namespace {

using google::protobuf::util::TimeUtil;
using FieldSource = ImageFormat::Field::Source;

constexpr int kMostDimensions = 16;
constexpr uint64_t kLargestArrayBytes = 1 << 30;

struct Dtype {
  std::string_view name;
  std::string_view code;
  uint32_t bytes;
};

constexpr Dtype kDtypes[] = {{"uint8", "u1", 1},       {"uint16", "u2", 2},  {"uint32", "u4", 4},
                             {"uint64", "u8", 8},      {"int8", "i1", 1},    {"int16", "i2", 2},
                             {"int32", "i4", 4},       {"int64", "i8", 8},   {"float16", "f2", 2},
                             {"float32", "f4", 4},     {"float64", "f8", 8}, {"complex64", "c8", 8},
                             {"complex128", "c16", 16}};

absl::Status ParseDtype(const std::string& text, ArrayFormat& array) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(Trim(text)));
  const std::string_view bare =
      std::string_view(lower).substr(lower.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const auto& [name, code, bytes] : kDtypes) {
    if (bare != name && bare != code) continue;
    array.dtype = lower.starts_with('>') && bytes > 1 ? ">" + std::string(code) : std::string(name);
    array.element_bytes = bytes;
    return absl::OkStatus();
  }
  return InvalidField("dtype", "dtype is " + Quote(text) +
                                   "; give uint8 to uint64, int8 to int64, float16 to float64, "
                                   "complex64 or complex128, or a big-endian one like >u2");
}

v1::Options::ByteOrder OrderOf(bool little_endian) {
  return little_endian ? v1::Options::LITTLE : v1::Options::BIG;
}

absl::StatusOr<ImageFormat::Field> ParseField(const v1::Image::Field& proto, const v1::Image& image,
                                              const std::string& path) {
  const auto order = proto.byte_order() != v1::Options::BYTE_ORDER_UNSPECIFIED ? proto.byte_order()
                                                                               : image.byte_order();
  ImageFormat::Field field{.name = proto.name(),
                           .offset = proto.offset_bytes(),
                           .bytes = proto.width_bytes(),
                           .little_endian = order == v1::Options::LITTLE};
  if ((field.offset + field.bytes != 0) + (proto.spead_item() != 0) + proto.immediate() > 1) {
    return InvalidField(path,
                        "a field is in the header, or a SPEAD item, or the immediate; give one");
  }
  if (proto.immediate()) field.source = FieldSource::kImmediate;
  if (proto.spead_item() != 0) {
    field.source = FieldSource::kSpeadItem;
    field.offset = proto.spead_item();
  }
  if (proto.bits().empty()) return field;
  const absl::StatusOr<BitField> bits = BitField::Parse(proto.bits());
  if (!bits.ok()) return AboutField(path + ".bits", bits.status());
  field.bits = *bits;
  return field;
}

void DescribeField(const ImageFormat::Field& field, v1::Image::Field& proto) {
  proto.set_name(field.name);
  if (!field.bits.empty()) proto.set_bits(field.bits.ToString());
  proto.set_immediate(field.source == FieldSource::kImmediate);
  if (field.source == FieldSource::kSpeadItem) proto.set_spead_item(field.offset);
  if (field.source != FieldSource::kHeader) return;
  proto.set_offset_bytes(field.offset);
  proto.set_width_bytes(field.bytes);
  proto.set_byte_order(OrderOf(field.little_endian));
}

void DescribeCondition(const ImageFormat::Condition& condition, v1::Image::Condition& proto) {
  proto.set_field(condition.field);
  proto.set_value(condition.value);
}

void DescribeAxis(const ImageFormat::Axis& axis, v1::Image::Axis& proto) {
  proto.set_field(axis.field);
  proto.set_first(axis.first);
  proto.set_divisor(axis.divisor);
  proto.set_count(axis.count);
  proto.set_stride_bytes(axis.stride_bytes);
  proto.set_modulo(axis.modulo);
  proto.set_rounds_down(axis.rounds_down);
  proto.set_is_offset(axis.is_offset);
}

uint64_t OrOne(uint64_t value) { return std::max<uint64_t>(value, 1); }

}  // namespace

absl::StatusOr<ArrayFormat> ParseArray(const std::string& dtype,
                                       const google::protobuf::RepeatedField<uint64_t>& shape) {
  ArrayFormat array{.shape = {shape.begin(), shape.end()}};
  if (!dtype.empty() || !shape.empty())
    RDMAD_RETURN_IF_ERROR(ParseDtype(dtype.empty() ? "uint8" : dtype, array));
  uint64_t bytes = array.element_bytes;
  for (const uint64_t length : shape) {
    if (length == 0 || length > kLargestArrayBytes / bytes || shape.size() > kMostDimensions) {
      return InvalidField(
          "shape", absl::StrFormat(
                       "a shape has up to %d lengths from 1, which come to at most 1 GiB; check it",
                       kMostDimensions));
    }
    bytes *= length;
  }
  return array;
}

absl::StatusOr<ImageFormat> ParseImage(const v1::Image& proto) {
  const v1::Image::Numbering& frame = proto.frame();
  ImageFormat format{.header_bytes = proto.header_bytes(),
                     .spead = proto.spead(),
                     .frame = {frame.field(), OrOne(frame.divisor()), frame.high_field(),
                               frame.factor(), frame.skips_zero(), frame.may_skip()},
                     .packet_bytes = proto.packet_bytes(),
                     .fill = proto.fill(),
                     .drops_incomplete = proto.incomplete() == v1::Image::DROP,
                     .workers = std::max(proto.workers(), 1U)};
  if (proto.has_payload_offset_bytes()) format.payload_offset_bytes = proto.payload_offset_bytes();
  for (int i = 0; i < proto.fields_size(); ++i) {
    RDMAD_ASSIGN_OR_RETURN(
        format.fields.emplace_back(),
        ParseField(proto.fields(i), proto, absl::StrFormat("image.fields[%d]", i)));
  }
  for (const auto& each : proto.match()) format.match.push_back({each.field(), each.value()});
  for (const auto& each : proto.ignore()) format.ignore.push_back({each.field(), each.value()});
  for (const v1::Image::Axis& axis : proto.axes()) {
    format.axes.push_back({axis.field(), axis.first(), OrOne(axis.divisor()), axis.count(),
                           axis.stride_bytes(), axis.modulo(), axis.rounds_down(),
                           axis.is_offset()});
  }
  if (proto.has_readout())
    format.readout = {proto.readout().first(), proto.readout().count(), proto.readout().period()};
  if (proto.window() != 0) format.window = proto.window();
  if (proto.has_timeout()) {
    // Cut so that it cannot overflow, and is still refused.
    format.timeout =
        std::chrono::seconds(std::clamp<int64_t>(proto.timeout().seconds(), -1, INT32_MAX)) +
        std::chrono::nanoseconds(proto.timeout().nanos());
  }
  return format;
}

v1::Image ToProto(const ImageFormat& format) {
  v1::Image proto;
  proto.set_header_bytes(format.header_bytes);
  if (format.payload_offset_bytes) proto.set_payload_offset_bytes(*format.payload_offset_bytes);
  proto.set_spead(format.spead);
  for (const auto& field : format.fields) DescribeField(field, *proto.add_fields());
  for (const auto& each : format.match) DescribeCondition(each, *proto.add_match());
  for (const auto& each : format.ignore) DescribeCondition(each, *proto.add_ignore());
  v1::Image::Numbering& frame = *proto.mutable_frame();
  frame.set_field(format.frame.field);
  frame.set_divisor(format.frame.divisor);
  frame.set_high_field(format.frame.high_field);
  frame.set_factor(format.frame.factor);
  frame.set_skips_zero(format.frame.skips_zero);
  frame.set_may_skip(format.frame.may_skip);
  for (const auto& axis : format.axes) DescribeAxis(axis, *proto.add_axes());
  proto.set_packet_bytes(format.packet_bytes);
  if (format.readout) {
    proto.mutable_readout()->set_first(format.readout->first);
    proto.mutable_readout()->set_count(format.readout->count);
    proto.mutable_readout()->set_period(format.readout->period);
  }
  proto.set_fill(format.fill);
  proto.set_window(format.window.value_or(0));
  *proto.mutable_timeout() = TimeUtil::NanosecondsToDuration(format.timeout.count());
  proto.set_incomplete(format.drops_incomplete ? v1::Image::DROP : v1::Image::KEEP);
  proto.set_workers(format.workers);
  return proto;
}

MetadataFormat ParseMetadata(const v1::MetadataLayout& proto) {
  const auto field = [](const v1::MetadataLayout::Field& it) {
    return MetadataFormat::Field{it.offset_bytes(), it.width_bytes()};
  };
  return {.alignment = std::max(proto.alignment_bytes(), 1U),
          .record_bytes = proto.record_bytes(),
          .crc_mask = proto.crc_mask(),
          .flags = field(proto.flags()),
          .psn = field(proto.psn()),
          .crc = field(proto.crc()),
          .seconds = field(proto.seconds()),
          .nanoseconds = field(proto.nanoseconds()),
          .written_bytes = field(proto.written()),
          .frame_number = field(proto.frame_number()),
          .little_endian = proto.byte_order() == v1::Options::LITTLE};
}

v1::MetadataLayout ToProto(const MetadataFormat& format) {
  v1::MetadataLayout proto;
  proto.set_alignment_bytes(format.alignment);
  proto.set_record_bytes(format.record_bytes);
  proto.set_crc_mask(format.crc_mask);
  proto.set_byte_order(OrderOf(format.little_endian));
  for (const auto& [field, place] : {std::pair(format.flags, proto.mutable_flags()),
                                     {format.psn, proto.mutable_psn()},
                                     {format.crc, proto.mutable_crc()},
                                     {format.seconds, proto.mutable_seconds()},
                                     {format.nanoseconds, proto.mutable_nanoseconds()},
                                     {format.written_bytes, proto.mutable_written()},
                                     {format.frame_number, proto.mutable_frame_number()}}) {
    place->set_offset_bytes(field.offset);
    place->set_width_bytes(field.bytes);
  }
  return proto;
}

const MetadataFormat& HoloscanMetadata() {
  static const MetadataFormat format = [] {
    v1::CreateEndpointRequest request;
    request.set_profile("holoscan");
    return ParseMetadata(Apply(request)->request.metadata_layout());
  }();
  return format;
}

}  // namespace rdmad::profiles

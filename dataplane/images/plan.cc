#include "dataplane/images/plan.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/images/spead.h"

namespace rdmad::images {
namespace {

using Field = ImageFormat::Field;
using Source = Field::Source;

constexpr uint32_t kLongestHeaderBytes = 4096;
constexpr size_t kMostFields = 64;
constexpr size_t kMostAxes = 8;
constexpr size_t kLongestFieldName = 63;
// Enough for 15 item pointers.
constexpr uint32_t kKeptSpeadHeaderBytes = 128;
// The narrower of the two flavours' values.
constexpr uint32_t kSpeadValueBits = 40;

std::string Item(const char* list, size_t index) {
  return absl::StrFormat("image.%s[%d]", list, index);
}

uint64_t DivideUp(uint64_t value, uint64_t by) { return value / by + (value % by != 0); }

absl::Status CheckField(const Plan& plan, size_t index) {
  const Field& field = plan.fields[index];
  const std::string path = Item("fields", index);
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (field.name.empty() || field.name.size() > kLongestFieldName ||
      !std::ranges::all_of(field.name, is_plain)) {
    return InvalidField(path + ".name", "a field is named " + Quote(field.name) +
                                            "; give up to 63 letters, digits and '_'");
  }
  if (field.name == "channel" ||
      std::ranges::count(std::span(plan.fields).first(index), field.name, &Field::name) > 0) {
    return InvalidField(path + ".name", "the name " + field.name + " is taken; choose another");
  }
  if (field.source == Source::kSpeadItem && !plan.format.spead) {
    return InvalidField(path, field.name + " is a SPEAD item; give image.spead too");
  }
  if (field.source != Source::kHeader) return absl::OkStatus();
  if (field.bytes < 1 || field.bytes > sizeof(uint64_t)) {
    return InvalidField(path + ".width_bytes",
                        absl::StrFormat("%s is %d bytes wide; give a width_bytes from 1 to 8",
                                        field.name, field.bytes));
  }
  if (field.offset + field.bytes > plan.record.header_bytes) {
    return InvalidField(
        path + ".offset_bytes",
        absl::StrFormat("%s ends at byte %d of a header of %d; check its offset_bytes, and "
                        "image.header_bytes",
                        field.name, field.offset + field.bytes, plan.record.header_bytes));
  }
  if (field.bytes >= 4 || field.bits.Insert(UINT64_MAX) >> 8 * field.bytes == 0)
    return absl::OkStatus();
  return InvalidField(path + ".bits",
                      absl::StrFormat("%s has %d bits, and so not %s; check its width_bytes",
                                      field.name, 8 * field.bytes, field.bits.ToString()));
}

absl::Status ResolveHeader(Plan& plan) {
  const ImageFormat& format = plan.format;
  RDMAD_RETURN_IF_ERROR(
      CheckRange("image.header_bytes", format.header_bytes, 0, kLongestHeaderBytes));
  if (format.spead && format.payload_offset_bytes) {
    return InvalidField("image.payload_offset_bytes",
                        "a SPEAD packet says where its payload starts; leave this out");
  }
  plan.record.header_bytes =
      format.spead && format.header_bytes == 0 ? kKeptSpeadHeaderBytes : format.header_bytes;
  plan.payload_offset = format.payload_offset_bytes.value_or(plan.record.header_bytes);
  RDMAD_RETURN_IF_ERROR(
      CheckRange("image.payload_offset_bytes", plan.payload_offset, 0, UINT16_MAX));
  if (format.fields.size() > kMostFields) {
    return InvalidField("image.fields", absl::StrFormat("give at most %d fields", kMostFields));
  }
  plan.record.field_count = format.fields.size();
  plan.fields = format.fields;
  for (size_t i = 0; i < plan.fields.size(); ++i) RDMAD_RETURN_IF_ERROR(CheckField(plan, i));
  plan.fields.push_back({.name = "channel", .source = Source::kChannel});
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> FindField(const Plan& plan, const std::string& path,
                                   const std::string& name) {
  const auto found = std::ranges::find(plan.fields, name, &Field::name);
  if (found != plan.fields.end()) return found - plan.fields.begin();
  const auto add_name = [](std::string* out, const Field& field) { *out += field.name; };
  return InvalidField(path, absl::StrFormat("%s; give one of %s",
                                            name.empty() ? path + " is missing"
                                                         : "there is no field " + Quote(name),
                                            absl::StrJoin(plan.fields, ", ", add_name)));
}

absl::Status ResolveConditions(const Plan& plan, const char* list,
                               const std::vector<ImageFormat::Condition>& given,
                               std::vector<Plan::Condition>& found) {
  for (const auto& [name, value] : given) {
    const std::string path = Item(list, found.size());
    RDMAD_ASSIGN_OR_RETURN(const uint32_t index, FindField(plan, path + ".field", name));
    const Field& field = plan.fields[index];
    if (field.source != Source::kSpeadItem && value >> (WidthOf(field) - 1) > 1) {
      return InvalidField(path + ".value",
                          absl::StrFormat("%s has %d bits, and so is never %d; check both", name,
                                          WidthOf(field), value));
    }
    found.push_back({index, value});
  }
  return absl::OkStatus();
}

absl::Status ResolveNumbering(Plan& plan) {
  const ImageFormat::Numbering& frame = plan.format.frame;
  RDMAD_ASSIGN_OR_RETURN(plan.frame_field, FindField(plan, "image.frame.field", frame.field));
  RDMAD_RETURN_IF_ERROR(CheckRange("image.frame.divisor", frame.divisor, 1, UINT32_MAX));
  const Field& field = plan.fields[plan.frame_field];
  __uint128_t values = __uint128_t{1} << WidthOf(field);
  if (!frame.high_field.empty() || frame.factor != 0) {
    RDMAD_ASSIGN_OR_RETURN(plan.high_field,
                           FindField(plan, "image.frame.high_field", frame.high_field));
    RDMAD_RETURN_IF_ERROR(CheckRange("image.frame.factor", frame.factor, 1, UINT32_MAX));
    values = __uint128_t{frame.factor} << WidthOf(plan.fields[*plan.high_field]);
  }
  // A SPEAD item is as wide as its flavour says, and lasts for years.
  if (field.source == Source::kSpeadItem && field.bits.empty()) values = __uint128_t{1} << 64;
  values = std::min(values, __uint128_t{1} << 64);
  values = (values + frame.divisor - 1) / frame.divisor - frame.skips_zero;
  plan.modulus = static_cast<uint64_t>(values);
  if (values >= 4) return absl::OkStatus();
  return InvalidField("image.frame",
                      absl::StrFormat("the frame number has only %d values, too few to tell early "
                                      "from late; give a wider field, or a smaller divisor",
                                      plan.modulus));
}

absl::Status CheckAxis(const Plan& plan, const Plan::Axis& axis, size_t index) {
  const std::string path = Item("axes", index);
  RDMAD_RETURN_IF_ERROR(CheckRange(path + ".divisor", axis.divisor, 1, UINT32_MAX));
  RDMAD_RETURN_IF_ERROR(CheckRange(path + ".count", axis.count, 0, Plan::kMostPackets));
  RDMAD_RETURN_IF_ERROR(CheckRange(path + ".stride_bytes", axis.stride_bytes, 0, Plan::kMostBytes));
  if (index + 1 < plan.format.axes.size()) {
    if (!axis.is_offset) return absl::OkStatus();
    return InvalidField(path + ".is_offset", "only the last axis can be an offset; move it there");
  }
  if (axis.stride_bytes != 0 && axis.stride_bytes != plan.format.packet_bytes) {
    return InvalidField(path + ".stride_bytes",
                        "the last axis steps by image.packet_bytes; leave its stride_bytes out");
  }
  if (!axis.is_offset || !(axis.modulo || axis.rounds_down || axis.divisor != 1 || axis.first != 0))
    return absl::OkStatus();
  return InvalidField(path, "an offset is taken as it is; leave out first, divisor and modulo");
}

absl::Status CheckSharedField(const Plan& plan, size_t index) {
  const Plan::Axis& axis = plan.axes[index];
  const uint64_t values = axis.count * axis.divisor;
  if (axis.field_index != plan.frame_field ||
      (axis.modulo && plan.format.frame.divisor % values == 0)) {
    return absl::OkStatus();
  }
  return InvalidField(Item("axes", index),
                      absl::StrFormat("%s numbers the frames too; give this axis `modulo: true`, "
                                      "and image.frame a divisor of %d or a multiple",
                                      axis.field, values));
}

// From the outside in, as far as the sizes are known.
void DeriveFromImage(Plan& plan, uint64_t room) {
  for (Plan::Axis& axis : plan.axes) {
    if (room != 0 && axis.stride_bytes == 0 && axis.count != 0 && room % axis.count == 0) {
      axis.stride_bytes = room / axis.count;
    }
    if (axis.count == 0 && axis.stride_bytes != 0) axis.count = DivideUp(room, axis.stride_bytes);
    room = axis.stride_bytes;
  }
}

absl::Status ResolveAxes(Plan& plan, uint64_t image_bytes) {
  const ImageFormat& format = plan.format;
  RDMAD_RETURN_IF_ERROR(
      CheckRange("image.packet_bytes", format.packet_bytes, 1, Plan::kLongestPacketBytes));
  if (format.axes.empty() || format.axes.size() > kMostAxes) {
    return InvalidField("image.axes", "give 1 to 8 axes, which say where each packet goes");
  }
  for (size_t i = 0; i < format.axes.size(); ++i) {
    Plan::Axis axis{format.axes[i]};
    RDMAD_ASSIGN_OR_RETURN(axis.field_index,
                           FindField(plan, Item("axes", i) + ".field", axis.field));
    RDMAD_RETURN_IF_ERROR(CheckAxis(plan, axis, i));
    plan.axes.push_back(axis);
  }
  uint64_t inner_bytes = format.packet_bytes;
  for (auto axis = plan.axes.rbegin(); axis != plan.axes.rend(); ++axis) {
    if (axis->stride_bytes == 0) axis->stride_bytes = inner_bytes;
    inner_bytes = std::min(axis->stride_bytes * axis->count, 2 * Plan::kMostBytes);
  }
  DeriveFromImage(plan, image_bytes);
  uint64_t packets = 1;
  for (size_t i = 0; i < plan.axes.size(); ++i) {
    if (plan.axes[i].count != 0) RDMAD_RETURN_IF_ERROR(CheckSharedField(plan, i));
    if (plan.axes[i].count == 0 || plan.axes[i].stride_bytes == 0) {
      return InvalidField(Item("axes", i),
                          "the sizes do not tell how long this axis is; give a count for each "
                          "axis, or a shape that they divide");
    }
    packets = std::min<uint64_t>(packets * plan.axes[i].count, Plan::kMostPackets + 1);
  }
  if (image_bytes == 0) image_bytes = plan.axes[0].count * plan.axes[0].stride_bytes;
  if (packets > Plan::kMostPackets || image_bytes > Plan::kMostBytes) {
    return InvalidField("image.axes",
                        absl::StrFormat("an image has at most %d packets and 1 GiB; share the "
                                        "detector among several endpoints",
                                        Plan::kMostPackets));
  }
  plan.image_bytes = image_bytes;
  return absl::OkStatus();
}

// Each axis cuts up the parts that those before it have made. Only a last step may be short.
absl::Status CutPlaces(Plan& plan) {
  plan.places = {{0, plan.image_bytes}};
  for (size_t i = 0; i < plan.axes.size(); ++i) {
    const Plan::Axis& axis = plan.axes[i];
    std::vector<Plan::Place> parts;
    for (const Plan::Place& whole : plan.places) {
      if (DivideUp(whole.bytes, axis.stride_bytes) != axis.count) {
        return InvalidField(
            Item("axes", i),
            absl::StrFormat(
                "%d steps of %d bytes along %s make %d, but %s %d; check the count, stride_bytes, "
                "image.packet_bytes, dtype and shape",
                axis.count, axis.stride_bytes, axis.field, axis.count * axis.stride_bytes,
                i == 0 ? "dtype and shape make" : "a step of the axis before has", whole.bytes));
      }
      for (uint64_t done = 0; done < whole.bytes; done += axis.stride_bytes) {
        parts.push_back({static_cast<uint32_t>(whole.offset + done),
                         static_cast<uint32_t>(std::min(axis.stride_bytes, whole.bytes - done))});
      }
    }
    plan.places = std::move(parts);
  }
  plan.record.packet_count = plan.packet_count();
  return absl::OkStatus();
}

absl::Status ResolveReadout(Plan& plan) {
  std::optional<ImageFormat::Readout>& readout = plan.format.readout;
  plan.expected_count = plan.packet_count();
  if (!readout) return absl::OkStatus();
  if (readout->period == 0) readout->period = plan.packet_count();
  if (plan.takes_offsets() || plan.packet_count() % readout->period != 0) {
    return InvalidField("image.readout",
                        absl::StrFormat("a readout needs numbered packets, and a period that "
                                        "divides the image's %d",
                                        plan.packet_count()));
  }
  RDMAD_RETURN_IF_ERROR(CheckRange("image.readout.first", readout->first, 0, readout->period - 1));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("image.readout.count", readout->count, 1, readout->period - readout->first));
  plan.expected_count = plan.packet_count() / readout->period * readout->count;
  if (plan.expected_count == plan.packet_count()) readout.reset();
  return absl::OkStatus();
}

bool HasPlainHeaps(const Plan& plan) {
  const auto is_offset = [&](uint32_t index) {
    const Field& field = plan.fields[index];
    return field.source == Source::kSpeadItem && field.offset == SpeadReader::kOffset;
  };
  const auto may_vary = [&](uint32_t index) {
    return is_offset(index) || plan.fields[index].source == Source::kHeader;
  };
  const uint32_t last = plan.axes.back().field_index;
  return plan.takes_offsets() && is_offset(last) && plan.fields[last].bits.empty() &&
         !may_vary(plan.frame_field) && !may_vary(plan.high_field.value_or(plan.frame_field)) &&
         std::ranges::none_of(plan.match, may_vary, &Plan::Condition::field) &&
         std::ranges::none_of(plan.ignore, may_vary, &Plan::Condition::field) &&
         std::ranges::count_if(plan.axes, may_vary, &Plan::Axis::field_index) == 1;
}

absl::Status CheckHandling(const ImageFormat& format) {
  RDMAD_RETURN_IF_ERROR(CheckRange("image.fill", format.fill, 0, UINT8_MAX));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("image.window", format.window.value_or(1), 1, Plan::kWidestWindow));
  if (format.timeout.count() > 0 && format.timeout <= std::chrono::hours(1))
    return absl::OkStatus();
  return InvalidField("image.timeout", "image.timeout is " + FormatDuration(format.timeout) +
                                           "; give a duration above 0, and at most 1h");
}

}  // namespace

uint32_t WidthOf(const Field& field) {
  if (!field.bits.empty()) return std::bit_width(field.bits.value_count() - 1);
  switch (field.source) {
    case Source::kSpeadItem:
      return kSpeadValueBits;
    case Source::kImmediate:
      return 32;
    case Source::kChannel:
      return 8;
    default:
      return 8 * field.bytes;
  }
}

absl::StatusOr<Plan> Plan::Of(const ImageFormat& format, const ArrayFormat& array) {
  Plan plan{.format = format};
  RDMAD_RETURN_IF_ERROR(ResolveHeader(plan));
  RDMAD_RETURN_IF_ERROR(ResolveConditions(plan, "match", format.match, plan.match));
  RDMAD_RETURN_IF_ERROR(ResolveConditions(plan, "ignore", format.ignore, plan.ignore));
  RDMAD_RETURN_IF_ERROR(ResolveNumbering(plan));
  RDMAD_RETURN_IF_ERROR(ResolveAxes(plan, array.bytes()));
  RDMAD_RETURN_IF_ERROR(CutPlaces(plan));
  RDMAD_RETURN_IF_ERROR(ResolveReadout(plan));
  RDMAD_RETURN_IF_ERROR(CheckHandling(format));
  plan.has_plain_heaps = HasPlainHeaps(plan);
  if (plan.image_bytes % array.element_bytes == 0) return plan;
  return InvalidField("dtype", absl::StrFormat("an image of %d bytes is no whole number of %s; "
                                               "check dtype and image.packet_bytes",
                                               plan.image_bytes, array.dtype));
}

uint64_t Plan::ChannelsNamed() const {
  for (const Axis& axis : axes) {
    if (fields[axis.field_index].source != Source::kChannel || axis.modulo) continue;
    return axis.first + axis.count * axis.divisor;
  }
  return 0;
}

int64_t Plan::Distance(uint64_t from, uint64_t to) const {
  if (modulus == 0) return static_cast<int64_t>(to - from);
  const uint64_t ahead = to >= from ? to - from : modulus - (from - to);
  return ahead <= (modulus - 1) / 2 ? static_cast<int64_t>(ahead)
                                    : static_cast<int64_t>(ahead - modulus);
}

}  // namespace rdmad::images

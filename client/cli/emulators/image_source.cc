#include "client/cli/emulators/image_source.h"

#include <algorithm>
#include <map>

#include "base/copy.h"
#include "client/cli/emulators/image_pattern.h"
#include "dataplane/images/spead.h"

namespace rdmad::cli {
namespace {

using images::SpeadReader;
using FieldSource = ImageFormat::Field::Source;

// Of SPEAD-64-48.
constexpr uint64_t kSpeadStart = 0x5304'0206'0000'0000;
constexpr int kSpeadValueBits = 48;
constexpr size_t kSpeadOwnWords = 5;

void OrInto(std::span<std::byte> bytes, uint64_t value, bool little_endian) {
  for (size_t i = 0; i < bytes.size(); ++i, value >>= 8) {
    bytes[little_endian ? i : bytes.size() - 1 - i] |= static_cast<std::byte>(value);
  }
}

uint64_t InItsBits(const ImageFormat::Field& field, uint64_t value) {
  return field.bits.empty() ? value : field.bits.Insert(value);
}

}  // namespace

ImageSource::ImageSource(images::Plan plan, ArrayFormat array, const Run& run)
    : plan_(std::move(plan)),
      array_(std::move(array)),
      run_(run),
      number_(plan_.NumberOf(run.first_frame)),
      image_(plan_.image_bytes) {
  if (run.diffraction) diffraction_.emplace(array_, image_.size());
  // Modules send side by side.
  const images::Plan::Axis& outer = plan_.axes.front();
  const uint32_t sides =
      plan_.fields[outer.field_index].source == FieldSource::kChannel ? outer.count : 1;
  for (uint32_t i = 0; i < plan_.packet_count(); ++i) {
    const uint32_t index = i % sides * (plan_.packet_count() / sides) + i / sides;
    if (plan_.IsExpected(index)) order_.push_back(index);
  }
}

uint32_t ImageSource::longest_packet() const {
  if (!plan_.format.spead) return std::max(plan_.longest_packet_bytes(), plan_.record.header_bytes);
  return (kSpeadOwnWords + plan_.fields.size()) * SpeadReader::kWordBytes +
         plan_.format.packet_bytes;
}

absl::StatusOr<std::optional<FrameSource::Planned>> ImageSource::Next() {
  if (sent_ / order_.size() == run_.count) return std::nullopt;
  if (sent_ % order_.size() == 0) {
    if (sent_ > 0) number_ = plan_.Wrap(number_ + 1);
    const uint64_t frame_number = plan_.FrameNumberOf(number_);
    diffraction_ ? diffraction_->Fill(frame_number, image_)
                 : FillImagePattern(array_, frame_number, image_);
  }
  const uint32_t index = order_[sent_ % order_.size()];
  Planned planned{.due = DueAt(sent_++, run_.packet_rate)};
  payload_ = std::span(image_).subspan(plan_.places[index].offset, plan_.places[index].bytes);
  ChooseValues(index);
  if (plan_.format.spead) {
    WriteSpeadHeader(index);
  } else {
    header_.assign(std::max(plan_.payload_offset, plan_.record.header_bytes), std::byte{0});
  }
  WriteHeader(planned);
  const size_t lead = plan_.format.spead ? header_.size() : plan_.payload_offset;
  planned.length = std::max(header_.size(), lead + payload_.size());
  return planned;
}

void ImageSource::ChooseValues(uint32_t index) {
  const ImageFormat::Numbering& frame = plan_.format.frame;
  values_.assign(plan_.fields.size(), std::nullopt);
  for (const auto& [field, value] : plan_.ignore) values_[field] = value == 0 ? 1 : 0;
  for (const auto& [field, value] : plan_.match) values_[field] = value;
  for (const images::Plan::Axis& axis : plan_.axes) values_[axis.field_index] = 0;
  values_[plan_.frame_field] = plan_.FrameNumberOf(number_) * frame.divisor;
  uint64_t inner_step = 0;
  for (auto axis = plan_.axes.rbegin(); axis != plan_.axes.rend(); ++axis) {
    const uint64_t step = index % axis->count;
    index /= axis->count;
    uint64_t& value = *values_[axis->field_index];
    value += axis->is_offset ? step * axis->stride_bytes : axis->first + step * axis->divisor;
    // So that each of a module's ports gets its share.
    if (axis->rounds_down && axis->field == "channel") value += inner_step % axis->divisor;
    inner_step = step;
  }
  if (!plan_.high_field) return;
  values_[*plan_.high_field] = *values_[plan_.frame_field] / frame.factor;
  *values_[plan_.frame_field] %= frame.factor;
}

void ImageSource::WriteSpeadHeader(uint32_t index) {
  // The last axis is the heap, unless the description says otherwise.
  const uint64_t per_heap = plan_.axes.back().count;
  const images::Plan::Place first = plan_.places[index - index % per_heap];
  const images::Plan::Place last = plan_.places[index - index % per_heap + per_heap - 1];
  std::map<uint64_t, uint64_t> items = {
      {SpeadReader::kCounter, (number_ * plan_.packet_count() + index) / per_heap},
      {SpeadReader::kLength, last.offset + last.bytes - first.offset},
      {SpeadReader::kOffset, plan_.places[index].offset - first.offset}};
  for (size_t i = 0; i < plan_.fields.size(); ++i) {
    const ImageFormat::Field& field = plan_.fields[i];
    if (field.source != FieldSource::kSpeadItem || (!values_[i] && items.contains(field.offset)))
      continue;
    items[field.offset] = InItsBits(field, values_[i].value_or(0));
  }
  items[SpeadReader::kPayloadBytes] = payload_.size();
  header_.assign((items.size() + 1) * SpeadReader::kWordBytes, std::byte{0});
  std::span<std::byte> rest = header_;
  const auto put = [&](uint64_t word) {
    OrInto(rest.first(SpeadReader::kWordBytes), word, /*little_endian=*/false);
    rest = rest.subspan(SpeadReader::kWordBytes);
  };
  put(kSpeadStart | items.size());
  for (const auto& [id, value] : items) {
    put(uint64_t{1} << 63 | id << kSpeadValueBits |
        (value & ((uint64_t{1} << kSpeadValueBits) - 1)));
  }
}

void ImageSource::WriteHeader(Planned& planned) {
  for (size_t i = 0; i < plan_.fields.size(); ++i) {
    const ImageFormat::Field& field = plan_.fields[i];
    const uint64_t value = InItsBits(field, values_[i].value_or(0));
    if (field.source == FieldSource::kChannel) planned.destination = value;
    if (field.source == FieldSource::kImmediate)
      planned.immediate = planned.immediate.value_or(0) | value;
    if (field.source == FieldSource::kHeader && field.offset + field.bytes <= header_.size()) {
      OrInto(std::span(header_).subspan(field.offset, field.bytes), value, field.little_endian);
    }
  }
}

void ImageSource::Fill(std::span<std::byte> payload) {
  // The header last, since a description may keep it as the start of the payload.
  CopyAll(payload_,
          payload.begin() + (plan_.format.spead ? std::ssize(header_) : plan_.payload_offset));
  CopyAll(header_, payload.begin());
}

}  // namespace rdmad::cli

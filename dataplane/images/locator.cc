#include "dataplane/images/locator.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_format.h"
#include "base/copy.h"

namespace rdmad::images {
namespace {

using FaultKind = Fault::Kind;

uint64_t NumberIn(std::span<const std::byte> bytes, bool little_endian) {
  uint64_t word = 0;
  // A constant size makes it one load.
  switch (bytes.size()) {
    case 1:
      return static_cast<uint8_t>(bytes[0]);
    case 4:
      std::memcpy(&word, bytes.data(), 4);
      break;
    case 8:
      std::memcpy(&word, bytes.data(), 8);
      break;
    default:
      std::memcpy(&word, bytes.data(), bytes.size());
  }
  return little_endian ? le64toh(word) : be64toh(word) >> (64 - 8 * bytes.size());
}

std::string ExplainAxis(const Plan::Axis& axis, uint64_t value) {
  if (axis.is_offset) {
    return absl::StrFormat("%s is %d, and the packet goes past the end from there", axis.field,
                           value);
  }
  const bool takes_any = axis.rounds_down || axis.divisor == 1;
  const uint64_t last = axis.first + axis.count * axis.divisor - (takes_any ? 1 : axis.divisor);
  return absl::StrFormat("%s is %d, and the description has %s%s", axis.field, value,
                         axis.modulo ? absl::StrFormat("values from %d", axis.first)
                                     : absl::StrFormat("%d to %d", axis.first, last),
                         takes_any ? "" : absl::StrFormat(" in steps of %d", axis.divisor));
}

}  // namespace

std::string Fault::Explain(const Plan& plan) const {
  switch (kind) {
    case FaultKind::kShort:
      return absl::StrFormat("it has %d bytes, too few for the header", value);
    case FaultKind::kNotSpead:
      return absl::StrFormat("its %d bytes are no SPEAD packet", value);
    case FaultKind::kAbsent:
      return absl::StrFormat("it has no %s", plan.fields[index].name);
    case FaultKind::kMatch:
      return absl::StrFormat("%s is %d (%#x), and the description has %d",
                             plan.format.match[index].field, value, value, plan.match[index].value);
    case FaultKind::kZero:
      return absl::StrFormat("%s is 0, which the sender is to skip", plan.format.frame.field);
    case FaultKind::kAxis:
      return ExplainAxis(plan.axes[index], value);
    case FaultKind::kUnread:
      return absl::StrFormat("it is packet %d of the image, which is not in the readout", index);
    case FaultKind::kLength:
      return absl::StrFormat("its payload has %d bytes, and packet %d of the image has %d", value,
                             index, plan.places[index].bytes);
  }
  return "";
}

std::optional<uint64_t> Locator::Value(const Packet& packet, uint32_t index) const {
  using Source = ImageFormat::Field::Source;
  const ImageFormat::Field& field = plan_.fields[index];
  uint64_t value = packet.channel;
  if (field.source == Source::kHeader) {
    if (field.offset + field.bytes > header_.size()) return std::nullopt;
    value = NumberIn(header_.subspan(field.offset, field.bytes), field.little_endian);
  } else if (field.source == Source::kSpeadItem) {
    const std::optional<uint64_t> item = spead_.Value(field.offset);
    if (!item) return std::nullopt;
    value = *item;
  } else if (field.source == Source::kImmediate) {
    value = packet.immediate;
  }
  return field.bits.empty() ? value : field.bits.Extract(static_cast<uint32_t>(value));
}

bool Locator::Need(const Packet& packet, uint32_t field, uint64_t& value) {
  const std::optional<uint64_t> found = Value(packet, field);
  value = found.value_or(0);
  return found || Fail(FaultKind::kAbsent, field, 0);
}

Locator::Verdict Locator::Locate(const Packet& packet, Piece& piece) {
  const std::span<const std::byte> bytes = packet.bytes;
  if (plan_.format.spead) {
    if (const Verdict verdict = ReadSpead(packet, piece); verdict != Verdict::kPiece)
      return verdict;
  } else {
    header_ = bytes.first(std::min<size_t>(bytes.size(), plan_.record.header_bytes));
  }
  for (const auto& [field, value] : plan_.ignore) {
    if (Value(packet, field) == value) return Verdict::kIgnored;
  }
  if (!plan_.format.spead) {
    if (bytes.size() < std::max(plan_.payload_offset, plan_.record.header_bytes)) {
      Fail(FaultKind::kShort, 0, bytes.size());
      return Verdict::kFault;
    }
    piece.payload = bytes.subspan(plan_.payload_offset);
    if (packet.in_place != nullptr) piece.payload = {packet.in_place, piece.payload.size()};
  }
  for (size_t i = 0; i < plan_.match.size(); ++i) {
    uint64_t value = 0;
    if (!Need(packet, plan_.match[i].field, value)) return Verdict::kFault;
    if (value == plan_.match[i].value) continue;
    Fail(FaultKind::kMatch, i, value);
    return Verdict::kFault;
  }
  return FindNumber(packet, piece) && FindPlace(packet, piece) ? Verdict::kPiece : Verdict::kFault;
}

Locator::Verdict Locator::ReadSpead(const Packet& packet, Piece& piece) {
  const SpeadReader::Content content = spead_.Read(packet.bytes);
  if (content == SpeadReader::Content::kMalformed) {
    Fail(FaultKind::kNotSpead, 0, packet.bytes.size());
    return Verdict::kFault;
  }
  header_ =
      spead_.header().first(std::min<size_t>(spead_.header().size(), plan_.record.header_bytes));
  piece.payload = spead_.payload();
  if (content == SpeadReader::Content::kData) return Verdict::kPiece;
  const ImageFormat::Field& field = plan_.fields[plan_.frame_field];
  const bool takes_a_number = content == SpeadReader::Content::kHeapWithoutData &&
                              field.source == ImageFormat::Field::Source::kSpeadItem &&
                              field.offset == SpeadReader::kCounter &&
                              plan_.format.frame.divisor == 1;
  return takes_a_number && FindNumber(packet, piece) ? Verdict::kNoImage : Verdict::kIgnored;
}

bool Locator::FindNumber(const Packet& packet, Piece& piece) {
  const ImageFormat::Numbering& frame = plan_.format.frame;
  uint64_t value = 0;
  uint64_t high = 0;
  if (!Need(packet, plan_.frame_field, value)) return false;
  if (plan_.high_field && !Need(packet, *plan_.high_field, high)) return false;
  value += high * frame.factor;
  if (frame.divisor != 1) value /= frame.divisor;
  piece.number = plan_.NumberOf(value);
  return value != 0 || !frame.skips_zero || Fail(FaultKind::kZero, 0, 0);
}

bool Locator::FindPlace(const Packet& packet, Piece& piece) {
  piece.index = 0;
  for (size_t i = 0; i < plan_.axes.size(); ++i) {
    const Plan::Axis& axis = plan_.axes[i];
    uint64_t value = 0;
    if (!Need(packet, axis.field_index, value)) return false;
    piece.index *= axis.count;
    if (axis.is_offset) return FindOffset(value, piece);
    uint64_t step = value - axis.first;
    bool fits = value >= axis.first;
    if (axis.divisor != 1) {
      fits &= axis.rounds_down || step % axis.divisor == 0;
      step /= axis.divisor;
    }
    if (axis.modulo && step >= axis.count) step %= axis.count;
    if (!fits || step >= axis.count) return Fail(FaultKind::kAxis, i, value);
    piece.index += step;
  }
  const Plan::Place place = plan_.places[piece.index];
  piece.offset = place.offset;
  if (piece.payload.size() != place.bytes) {
    return Fail(FaultKind::kLength, piece.index, piece.payload.size());
  }
  return plan_.IsExpected(piece.index) || Fail(FaultKind::kUnread, piece.index, 0);
}

bool Locator::FindOffset(uint64_t offset, Piece& piece) {
  const Plan::Axis& axis = plan_.axes.back();
  const uint32_t start = plan_.places[piece.index].offset;
  const Plan::Place last = plan_.places[piece.index + axis.count - 1];
  const uint32_t room = last.offset + last.bytes - start;
  if (piece.payload.empty()) return Fail(FaultKind::kLength, piece.index, 0);
  if (offset >= room || piece.payload.size() > room - offset) {
    return Fail(FaultKind::kAxis, plan_.axes.size() - 1, offset);
  }
  piece.index += static_cast<uint32_t>(offset) / static_cast<uint32_t>(axis.stride_bytes);
  piece.offset = start + offset;
  return true;
}

size_t Locator::CountFollowers(const Piece& piece, std::span<const std::byte> rest,
                               size_t packet_bytes) const {
  if (!plan_.has_plain_heaps) return 0;
  const uint64_t blocks = plan_.axes.back().count;
  const Plan::Place last = plan_.places[piece.index - piece.index % blocks + blocks - 1];
  const size_t room = (last.offset + last.bytes - piece.offset) / piece.payload.size() - 1;
  return std::min(room, spead_.CountFollowers(rest, packet_bytes));
}

void Locator::WriteRecord(const Packet& packet, const Piece& piece,
                          std::span<std::byte> record) const {
  const auto put = [&](size_t word, uint64_t value) {
    std::memcpy(&record[word * sizeof(value)], &value, sizeof(value));
  };
  put(0, plan_.FrameNumberOf(piece.number));
  for (uint32_t i = 0; i < plan_.record.field_count; ++i) put(1 + i, Value(packet, i).value_or(0));
  const std::span<std::byte> header = record.subspan(plan_.record.header_offset());
  std::fill(CopyAll(header_, header.begin()), header.end(), std::byte{0});
}

}  // namespace rdmad::images

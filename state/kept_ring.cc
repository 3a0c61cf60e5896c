#include "state/kept_ring.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/range.h"
#include "base/status.h"
#include "ring/event_writer.h"

namespace rdmad::state {
namespace {

using ring::Shape;

constexpr uint32_t kMostSlots = 1 << 24;
constexpr size_t kTextBytes = ring::Text::kCount * sizeof(ring::Text);
using KeptCounter = std::array<uint64_t, 2>;

bool IsSound(const Shape& shape, uint64_t header_offset, size_t slots_bytes) {
  if (shape.slot_count == 0 || shape.slot_count > kMostSlots || slots_bytes == 0) return false;
  const bool has_mask = (shape.flags & Shape::kHasCrcMask) != 0;
  return slots_bytes % shape.slot_count == 0 && shape.header_offset == header_offset &&
         (shape.page_count == 0 || shape.page_bytes > 0) &&
         shape == Shape::Of({.slot_count = shape.slot_count,
                             .page_count = shape.page_count,
                             .page_bytes = shape.page_bytes,
                             .has_metadata = shape.metadata_offset != 0,
                             .has_sources = shape.sources_offset != 0,
                             .image_record_bytes = static_cast<uint32_t>(shape.image_record_bytes),
                             .pages_are_held = (shape.flags & Shape::kPagesAreHeld) != 0,
                             .crc_mask = has_mask ? std::optional(shape.crc_mask) : std::nullopt});
}

bool AreFlags(const Frame& frame) {
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof(Frame)>>(frame);
  return bytes[offsetof(Frame, has_immediate)] <= 1 && bytes[offsetof(Frame, overwritten)] == 0;
}

// `used` has a place for each slot.
bool IsSound(const KeptRing& ring, uint64_t sequence, std::vector<bool>& used) {
  const Frame& frame = ring.view.frame(sequence);
  const Shape& shape = ring.view.shape();
  if (!AreFlags(frame) || frame.channel >= Frame::kChannelCount ||
      frame.integrity < Integrity::kVerified || frame.integrity > Integrity::kUnknown) {
    return false;
  }
  if (frame.kind == FrameKind::kNotice) return frame.offset == 0;
  if (frame.kind == FrameKind::kPage) {
    return shape.page_count > 0 && frame.length == shape.page_bytes &&
           frame.offset % shape.page_bytes == 0 &&
           frame.offset / shape.page_bytes < shape.page_count;
  }
  const uint64_t stride = ring.slots.size() / shape.slot_count;
  const uint64_t slot = frame.offset / stride;
  // Only datagrams and images change places.
  const bool is_in_place = frame.offset == sequence % shape.slot_count * stride;
  if (frame.kind != FrameKind::kMessage || slot >= shape.slot_count || used[slot] ||
      !RangeFits(frame.offset % stride, frame.length, stride)) {
    return false;
  }
  used[slot] = true;
  return is_in_place || ring.view.sources != nullptr || ring.view.image_records != nullptr;
}

bool AreEventsSound(const ring::View& view) {
  const uint64_t end = view.header->event_end.load();
  const uint64_t begun = view.header->events_begun.load();
  const uint64_t capacity = view.shape().event_capacity;
  if (end > begun || begun - end > capacity / 2 || view.header->failure.load() > end) return false;
  uint64_t sequence = 0;
  uint64_t in_a_row = 0;
  for (uint64_t number = begun - std::min(begun, capacity); number < end; ++number) {
    const ring::EventEntry& entry = view.event(number);
    if (entry.sequence.load() < sequence || entry.kind.load() < EventKind::kConnected ||
        entry.kind.load() > EventKind::kDaemonRestarted ||
        entry.certainty.load() < Certainty::kExact ||
        entry.certainty.load() > Certainty::kUncounted) {
      return false;
    }
    in_a_row = std::exchange(sequence, entry.sequence.load()) == entry.sequence ? in_a_row + 1 : 1;
    if (in_a_row > ring::EventWriter::kMostCauses) return false;
  }
  return std::ranges::all_of(std::span(view.texts, ring::Text::kCount), [](const ring::Text& text) {
    const std::string_view bytes = BytesOf(text.words);
    return text.number.load() == 0 || (bytes.back() == '\0' && bytes.find('\0') < bytes.size() - 1);
  });
}

absl::Status Check(const KeptRing& ring, const Path& path) {
  const uint64_t oldest = ring.view.trailer->oldest.load();
  const uint64_t end = ring.view.header->end.load();
  std::vector<bool> used(ring.view.shape().slot_count);
  if (oldest > end || end - oldest > used.size()) {
    return Corrupt(path, absl::StrFormat("it cannot hold the frames from %d to %d", oldest, end));
  }
  for (uint64_t sequence = oldest; sequence < end; ++sequence) {
    if (IsSound(ring, sequence, used)) continue;
    return Corrupt(path, absl::StrFormat("the descriptor of frame %d makes no sense", sequence));
  }
  return AreEventsSound(ring.view) ? absl::OkStatus() : Corrupt(path, "its events make no sense");
}

}  // namespace

absl::StatusOr<KeptRing> KeptRing::Find(std::span<std::byte> file, uint64_t id, const Path& path) {
  // From the end, since a payload may look like anything.
  for (size_t line = file.size() / sizeof(SlotsTrailer); line-- > 0;) {
    const size_t offset = line * sizeof(SlotsTrailer);
    const auto& trailer = *reinterpret_cast<const SlotsTrailer*>(&file[offset]);
    if (trailer.endpoint_id != id) continue;
    const std::optional<ring::View> view = ring::View::Find(file.subspan(offset));
    if (!view || !IsSound(view->shape(), trailer.ring_offset, offset)) continue;
    const KeptRing ring{*view, file.first(offset)};
    RDMAD_RETURN_IF_ERROR(Check(ring, path));
    return ring;
  }
  return Corrupt(path, "it has no ring of this endpoint and of this release's version");
}

absl::Status ParkedRing::Write(const Path& path, const ring::View& view,
                               const LastCounters& counters) {
  const Head head{.id = view.trailer->endpoint_id,
                  .end = view.header->end.load(),
                  .event_end = view.header->event_end.load(),
                  .events_begun = view.header->events_begun.load(),
                  .event_capacity = view.shape().event_capacity,
                  .counter_count = static_cast<uint32_t>(counters.size())};
  std::string content(BytesOf(head));
  for (const auto& [channel, value] : counters) content += BytesOf(KeptCounter{channel, value});
  content.append(reinterpret_cast<const char*>(view.texts), kTextBytes);
  content.append(
      reinterpret_cast<const char*>(view.events),
      std::min<uint64_t>(head.events_begun, head.event_capacity) * sizeof(ring::EventEntry));
  return WriteSealed(path, content);
}

absl::StatusOr<ParkedRing> ParkedRing::Read(const Path& path, uint64_t id) {
  RDMAD_ASSIGN_OR_RETURN(const std::string content, ReadSealed(path));
  ParkedRing parked;
  Head& head = parked.head_;
  std::memcpy(&head, content.data(), std::min(sizeof(head), content.size()));
  const uint64_t texts_offset = sizeof(head) + head.counter_count * sizeof(KeptCounter);
  const uint64_t event_count = std::min<uint64_t>(head.events_begun, head.event_capacity);
  if (head.id != id ||
      content.size() != texts_offset + kTextBytes + event_count * sizeof(ring::EventEntry)) {
    return Corrupt(path, "it is not this endpoint's");
  }
  for (size_t offset = sizeof(head); offset < texts_offset; offset += sizeof(KeptCounter)) {
    KeptCounter counter{};
    std::memcpy(&counter, &content[offset], sizeof(counter));
    parked.counters_[counter[0]] = counter[1];
  }
  parked.texts_ = content.substr(texts_offset, kTextBytes);
  parked.events_ = content.substr(texts_offset + kTextBytes);
  return parked;
}

absl::Status ParkedRing::Restore(const ring::View& view) const {
  if (view.shape().event_capacity != head_.event_capacity) {
    return absl::DataLossError("its parked ring is not of the size that its settings say");
  }
  view.trailer->oldest = view.header->end = head_.end;
  view.header->event_end = head_.event_end;
  view.header->events_begun = head_.events_begun;
  texts_.copy(reinterpret_cast<char*>(view.texts), texts_.size());
  events_.copy(reinterpret_cast<char*>(view.events), events_.size());
  return absl::OkStatus();
}

}  // namespace rdmad::state

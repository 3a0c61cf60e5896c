#include "ring/layout.h"

#include <algorithm>
#include <bit>
#include <new>

namespace rdmad::ring {
namespace {

// Two events for each frame that a reader can lag, and room for every cause before a single frame.
constexpr uint32_t kFewestEvents = 128;
constexpr uint32_t kMostEvents = 8192;

template <typename T>
T* PartAt(std::byte* memory, uint64_t offset) {
  return offset == 0 ? nullptr : reinterpret_cast<T*>(memory + offset);
}

View ViewOf(std::byte* memory, const Shape& shape) {
  return {.trailer = reinterpret_cast<SlotsTrailer*>(memory),
          .marks = PartAt<PageMark>(memory, sizeof(SlotsTrailer)),
          .header = PartAt<Header>(memory, shape.header_offset),
          .frames = PartAt<Frame>(memory, shape.frames_offset),
          .metadata = PartAt<FrameMetadata>(memory, shape.metadata_offset),
          .sources = PartAt<DatagramSource>(memory, shape.sources_offset),
          .image_records = PartAt<std::byte>(memory, shape.image_records_offset),
          .events = PartAt<EventEntry>(memory, shape.events_offset),
          .texts = PartAt<Text>(memory, shape.texts_offset),
          .mask = shape.frame_capacity - 1,
          .image_record_bytes = shape.image_record_bytes};
}

}  // namespace

// With a descriptor for every slot, one is overwritten only after its frame has been retired.
Shape Shape::Of(const Contents& contents) {
  const uint32_t frames = std::bit_ceil(contents.slot_count);
  Shape shape{.slot_count = contents.slot_count,
              .frame_capacity = frames,
              .event_capacity = std::clamp(2 * frames, kFewestEvents, kMostEvents),
              .page_count = contents.page_count,
              .page_bytes = contents.page_bytes,
              .flags = (contents.pages_are_held ? kPagesAreHeld : 0) |
                       (contents.crc_mask ? kHasCrcMask : 0),
              .crc_mask = contents.crc_mask.value_or(0),
              .total_bytes = sizeof(SlotsTrailer),
              .image_record_bytes = contents.image_record_bytes};
  const auto add = [&](uint64_t bytes) {
    const uint64_t offset = shape.total_bytes;
    shape.total_bytes += (bytes + 63) / 64 * 64;
    return offset;
  };
  add(contents.page_count * sizeof(PageMark));
  shape.header_offset = add(sizeof(Header));
  shape.frames_offset = add(frames * sizeof(Frame));
  if (contents.has_metadata) shape.metadata_offset = add(frames * sizeof(FrameMetadata));
  if (contents.has_sources) shape.sources_offset = add(frames * sizeof(DatagramSource));
  if (shape.image_record_bytes != 0)
    shape.image_records_offset = add(frames * shape.image_record_bytes);
  shape.events_offset = add(shape.event_capacity * sizeof(EventEntry));
  shape.texts_offset = add(Text::kCount * sizeof(Text));
  return shape;
}

View View::Create(std::byte* memory, const Shape& shape, uint64_t endpoint_id) {
  new (memory) SlotsTrailer{.endpoint_id = endpoint_id, .ring_offset = shape.header_offset};
  new (memory + shape.header_offset) Header{.shape = shape, .window = shape.slot_count};
  return ViewOf(memory, shape);
}

std::optional<View> View::Find(std::span<std::byte> memory) {
  if (memory.size() < sizeof(SlotsTrailer) + sizeof(Header)) return std::nullopt;
  const uint64_t offset = reinterpret_cast<const SlotsTrailer*>(memory.data())->ring_offset;
  if (offset == 0 || offset % alignof(Header) != 0 || offset > memory.size() - sizeof(Header))
    return std::nullopt;
  const Shape& shape = PartAt<Header>(memory.data(), offset)->shape;
  if (shape.version != kVersion || shape.header_offset != offset ||
      shape.total_bytes > memory.size())
    return std::nullopt;
  return ViewOf(memory.data(), shape);
}

PageTable View::page_table(PageTable::Crc crc) const {
  const bool has_mask = (shape().flags & Shape::kHasCrcMask) != 0;
  return {{marks, shape().page_count},
          shape().page_bytes,
          has_mask ? std::optional(shape().crc_mask) : std::nullopt,
          crc};
}

}  // namespace rdmad::ring

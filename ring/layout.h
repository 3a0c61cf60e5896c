// The shared memory that follows an endpoint's slots, and each reader's cursor. docs/ring.md
// describes both. A change to either needs a new version.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "ring/event.h"
#include "ring/frame.h"
#include "ring/page_table.h"

namespace rdmad::ring {

inline constexpr uint32_t kVersion = 1;
inline constexpr uint64_t kNever = UINT64_MAX;

// What decides the layout.
struct Contents {
  uint32_t slot_count = 0;
  uint32_t page_count = 0;
  uint32_t page_bytes = 0;
  bool has_metadata = false;
  bool has_sources = false;
  uint32_t image_record_bytes = 0;
  bool pages_are_held = false;
  // See PageTable.
  std::optional<uint32_t> crc_mask;
};

// It never changes. Offsets are from the trailer, and 0 for what is absent.
struct Shape {
  static constexpr uint32_t kPagesAreHeld = 1;
  static constexpr uint32_t kHasCrcMask = 2;

  static Shape Of(const Contents& contents);
  bool operator==(const Shape&) const = default;

  uint32_t version = kVersion;
  uint32_t slot_count = 0;
  // Powers of two.
  uint32_t frame_capacity = 0;
  uint32_t event_capacity = 0;
  uint32_t page_count = 0;
  uint32_t page_bytes = 0;
  uint32_t flags = 0;
  uint32_t crc_mask = 0;
  uint64_t header_offset = 0;
  uint64_t frames_offset = 0;
  uint64_t metadata_offset = 0;
  uint64_t sources_offset = 0;
  uint64_t events_offset = 0;
  uint64_t texts_offset = 0;
  uint64_t total_bytes = 0;
  uint64_t image_records_offset = 0;
  uint64_t image_record_bytes = 0;
};

struct Header {
  Shape shape;

  // All that a reader polls. Frames are numbered from 0, and those below `end` are published.
  alignas(64) std::atomic<uint64_t> end = 0;
  // Changes when there is an event to tell.
  std::atomic<uint64_t> news = 0;
  // Events are numbered from 0 too. Those below the first are published, and those below the
  // second may have been begun, in the place of older ones.
  std::atomic<uint64_t> event_end = 0;
  std::atomic<uint64_t> events_begun = 0;
  // Set once no frame or event will follow.
  std::atomic<uint32_t> ended = 0;
  // Rises when a later daemon takes the ring over. That dismisses every reader.
  std::atomic<uint32_t> adoptions = 0;

  // How many frames a lossless reader can hold before the sender waits: the slots, or fewer.
  alignas(64) std::atomic<uint64_t> window = 0;
  // Rises when the writer stops looking for releases. Whoever releases next must tell it.
  std::atomic<uint64_t> release_request = 0;
  // One more than the number of the event that the endpoint has failed with, or 0 while it works.
  std::atomic<uint64_t> failure = 0;
};

// The events of one kind and cause before one frame. It grows until that frame is published.
struct EventEntry {
  std::atomic<uint64_t> sequence = 0;
  // Of the last of them.
  std::atomic<int64_t> time_ns = 0;
  std::atomic<uint64_t> lost_count = 0;
  // The sum of that over the entries with a lower sequence number.
  std::atomic<uint64_t> lost_earlier = 0;
  std::atomic<uint64_t> repeat_count = 0;
  // The number of its text.
  std::atomic<uint32_t> text = 0;
  std::atomic<EventKind> kind{};
  std::atomic<Certainty> certainty{};
  // Whether it is the first with its sequence number.
  std::atomic<bool> is_first = false;
  // See EventWriter::News.
  std::atomic<uint8_t> cause = 0;
};

// An event's reason and text, each ending in a zero byte. Number n, from 1, is at n modulo kCount.
struct Text {
  static constexpr uint32_t kCount = 16;
  static constexpr size_t kBytes = 504;

  // 0 while it is being written.
  std::atomic<uint32_t> number = 0;
  std::array<std::atomic<uint64_t>, kBytes / 8> words{};
};

// One reader's, and all that it can write. The daemon trusts none of it.
struct Cursor {
  // How the reader is to be woken.
  enum Waiting : uint32_t { kAwake, kOnFutex, kOnSocket };

  // The frames below this are released. Of those, so many were filtered, and so many missed.
  std::atomic<uint64_t> released = 0;
  std::atomic<uint64_t> filtered = 0;
  std::atomic<uint64_t> missed = 0;

  alignas(64) std::atomic<uint32_t> waiting = kAwake;
  // Set by the daemon before the cursor stops holding frames, for good.
  std::atomic<uint32_t> dismissed = 0;
  // The least `end` that is worth a wake.
  std::atomic<uint64_t> wake_at = 0;
};

static_assert(sizeof(Frame) == 32 && sizeof(FrameMetadata) == 40 && sizeof(DatagramSource) == 18);
static_assert(sizeof(Shape) == 104 && sizeof(Header) == 256 && sizeof(EventEntry) == 48);
static_assert(sizeof(Text) == 512 && sizeof(Cursor) == 128);

// Where the parts lie in this process. Only the daemon may write through it.
struct View {
  // Lays out a new ring in `memory`, which is zeroed and has `shape.total_bytes`.
  static View Create(std::byte* memory, const Shape& shape, uint64_t endpoint_id);
  // Nothing unless `memory`, from the trailer on, has a ring of this version.
  static std::optional<View> Find(std::span<std::byte> memory);

  const Shape& shape() const { return header->shape; }
  Frame& frame(uint64_t sequence) const { return frames[sequence & mask]; }
  std::byte* image_record(uint64_t sequence) const {
    return image_records + (sequence & mask) * image_record_bytes;
  }
  EventEntry& event(uint64_t number) const { return events[number & (shape().event_capacity - 1)]; }
  PageTable page_table(PageTable::Crc crc) const;

  SlotsTrailer* trailer = nullptr;
  PageMark* marks = nullptr;
  Header* header = nullptr;
  // These four have the same places. The last three may be null.
  Frame* frames = nullptr;
  FrameMetadata* metadata = nullptr;
  DatagramSource* sources = nullptr;
  std::byte* image_records = nullptr;
  EventEntry* events = nullptr;
  Text* texts = nullptr;
  uint64_t mask = 0;
  uint64_t image_record_bytes = 0;
};

}  // namespace rdmad::ring

#pragma once

#include <bitset>
#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/udp_address.h"
#include "ring/reader.h"

namespace rdmad {

class ReaderLedger;

// One attachment to a frame log. A new reader starts at the end of the log or at its `start`, and a
// named one that exists at its first unreleased frame. Thread-safe, and no method waits for frames.
class Reader {
 public:
  // A place among the frames that have come. terms() says if it is gone.
  struct Start {
    enum class By { kOldest, kSequence, kTimeNs, kLastBytes, kLastCount };

    By by = By::kOldest;
    uint64_t value = 0;
    // A lossless reader that goes back through all the slots leaves none for the frames to come.
    uint64_t most_frames = UINT64_MAX;
  };

  struct Membership {
    uint32_t most_held = 64;
    std::chrono::nanoseconds hold_timeout = std::chrono::seconds(30);
  };

  // What a member may say. One that ends without kLeaving has died, and its frames are blamed.
  enum class Word { kLeaving, kAlive };

  struct Options {
    // Makes it lossless and named, and throws out whoever is attached under this name.
    std::string name;
    bool lossless = false;
    // For a lossless one without a name: it holds frames only while it is the only lossless one,
    // and otherwise misses frames as a lossy one does.
    bool gives_way = false;
    // For the stats.
    std::string client;
    // Without copies, a lossy reader that looks at a slot must ask StillHolds afterwards.
    bool copy_payloads = false;
    // A lossless reader's other frames are released for it.
    std::bitset<Frame::kChannelCount> channels = std::bitset<Frame::kChannelCount>().set();
    // At least one, and no more than the slots hold.
    size_t max_batch_frames = 1024;
    // A batch always has room for one frame, however large.
    size_t max_batch_bytes = 1 << 20;
    // For a named one that exists: what its client has released and had already, which this
    // process may not have heard of.
    uint64_t released_before = 0;
    Progress progress;
    std::optional<Start> start;
    // Makes `name` that of a group, and this one of its members.
    std::optional<Membership> membership;
  };

  // Its `sequence` and `frame`.
  using Delivery = ring::Row;

  struct Batch {
    bool empty() const { return missed == 0 && frames.empty() && events.empty(); }

    // Frames of any channel that were skipped just before these.
    uint64_t missed = 0;
    // All of one kind.
    std::vector<Delivery> frames;
    // One for each frame, if they are pages that have it.
    std::vector<FrameMetadata> metadata;
    // One for each frame, if they are datagrams.
    std::vector<UdpAddress> sources;
    // One ImageRecord for each frame, if they are images.
    std::vector<std::byte> image_records;
    // With copy_payloads, one after the other. A lossy reader misses a frame rather than get it
    // torn, and a lossless one gets an overwritten page with a length of 0.
    std::string payloads;
    // What has happened before and among them. A loss or a failure does not wait for a frame.
    std::vector<Event> events;
    // Where the next batch starts.
    uint64_t end_sequence = 0;
    // Whether the frames were dealt to a member of the group before.
    bool is_repeat = false;
  };

  // What another process needs, to read the frames from shared memory.
  struct Layout {
    uint32_t slot_count = 0;
    uint64_t trailer_offset = 0;
    // 0 unless frames can be pages.
    uint32_t page_count = 0;
    // Whether the sender waits for the pages that lossless readers hold.
    bool pages_are_held = false;
    // See PageTable.
    std::optional<uint32_t> page_crc_mask;
  };

  static Layout LayoutOf(const ReaderLedger& ledger);
  // The last so many, or as many as are kept.
  static std::vector<Event> LatestEvents(const ReaderLedger& ledger, uint64_t count);

  // status() says if it was refused.
  Reader(std::shared_ptr<ReaderLedger> ledger, Options options);
  Reader(const Reader&) = delete;
  // Releases all that it holds, unless it is named.
  ~Reader();

  const std::string& name() const;
  // Empty unless it is a member.
  const std::string& member_name() const;
  // OK, or why it is not attached. A group notices members that hang only when this is called.
  absl::Status status() const;
  void Hear(Word word);
  const ring::Terms& terms() const;
  bool lossless() const { return terms().is_lossless; }
  uint64_t first_sequence() const { return terms().first_sequence; }
  // Whether it is a named reader that did not exist before.
  bool is_new() const;
  // How many frames a lossless reader can hold before the sender waits: the slots, or fewer.
  uint64_t window() const;
  // One more than the newest frame's sequence number.
  uint64_t end_sequence() const;

  // In place. A lossless reader's slots stay as they are until it releases them.
  std::span<const std::byte> PayloadOf(const Frame& frame) const;
  // Whether the bytes of this frame that were read before the call are whole.
  bool StillHolds(const Delivery& delivery) const;

  // The batch may be empty even if there is more to read. Fails once the reader is thrown out.
  absl::StatusOr<Batch> Read();

  // Lets go of every frame below `sequence`, or a member's first so many. Saying so twice is
  // harmless. A number past the frames that Read has given releases nothing, and is counted.
  void ReleaseBefore(uint64_t sequence);
  bool holds_frames() const;

  // `count` more of the frames that Read has given were gone when the caller looked.
  void ReportOverwritten(uint64_t count);

  // If fewer than `frames` are there to read and there is no other news, returns true, and the
  // log's readers will be woken when they are, or sooner.
  bool PrepareToWait(uint64_t frames = 1);

  // Once the log has ended and Read has given all of it: why it ended, which is OK for a stop.
  std::optional<absl::Status> ending() const;

 private:
  struct Cursor;

  const std::unique_ptr<Cursor> cursor_;
};

}  // namespace rdmad

#pragma once

#include <span>
#include <string>

#include "ring/reader.h"

namespace rdmad::ring {

// The bytes of a ring's frames, and whether they are still those frames'. Thread-safe.
class Payloads {
 public:
  Payloads(const View& view, std::span<const std::byte> slots, std::span<const std::byte> pages,
           PageTable::Crc crc)
      : trailer_(*view.trailer), slots_(slots), pages_(pages), table_(view.page_table(crc)) {}

  const PageTable& page_table() const { return table_; }
  bool has_pages() const { return !pages_.empty(); }
  // In place. `frame` is from the ring.
  std::span<const std::byte> Of(const Frame& frame) const {
    return (frame.kind == FrameKind::kPage ? pages_ : slots_)
        .subspan(frame.offset, frame.payload_length());
  }
  // Whether the slot of this frame was its own during the reads before this call.
  bool StillHolds(uint64_t sequence) const { return trailer_.StillHolds(sequence); }
  // Of all that has been read in place of one of the batch's frames.
  Integrity IntegrityInPlace(const Batch& batch, size_t index) const;

 private:
  const SlotsTrailer& trailer_;
  const std::span<const std::byte> slots_;
  const std::span<const std::byte> pages_;
  const PageTable table_;
};

// Reads batches whose payloads are checked. For the reading thread.
class CheckedReader {
 public:
  CheckedReader(Reader& reader, const Payloads& payloads) : reader_(reader), payloads_(payloads) {}

  // Leaves the payloads in place, and marks the pages that are no longer whole.
  void Read(Batch& batch, size_t most_frames, bool flush);
  // Copies them to `bytes`, one after the other: `most_bytes`, or one larger frame. A frame that is
  // gone is missed, but a lossless reader gets such a page with a length of 0.
  void ReadCopies(Batch& batch, size_t most_frames, size_t most_bytes, bool flush,
                  std::string& bytes);

 private:
  // Returns false if the frame is gone.
  bool Copy(Batch& batch, size_t index, std::string& bytes);

  Reader& reader_;
  const Payloads& payloads_;
  // Whether a page has been overwritten before it was copied.
  bool lapped_ = false;
};

}  // namespace rdmad::ring

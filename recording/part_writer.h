#pragma once

#include <deque>
#include <optional>
#include <span>

#include "recording/contents.h"
#include "recording/sink.h"

namespace rdmad::recording {

// Appends to one part of a recording, and keeps other recorders out.
class PartWriter {
 public:
  // What one Append takes at most, unless it is a single frame.
  struct Limits {
    size_t frames = SIZE_MAX;
    uint64_t bytes = UINT64_MAX;
  };

  struct Cut {
    uint64_t bytes = 0;
    // Where they are now, if they have frames that will not come again.
    std::optional<Path> saved_as;
    // Frames that were listed, that the data lacked, and that will not come again.
    uint64_t lost_frames = 0;
  };

  virtual ~PartWriter() = default;

  // A reopened part takes these in turn, and only the last changes it. The first refuses more
  // damage than a crash can leave.
  virtual absl::Status FindEnd(uint64_t longest_frame) = 0;
  absl::StatusOr<bool> HasAllFrom(uint64_t sequence) const;
  // `kept_from` is the first frame that the daemon can give again.
  virtual absl::StatusOr<Cut> CutTornTail(uint64_t kept_from) = 0;

  // Begins to append all or nothing. `confirm` can still refuse once the payloads have been read.
  void Append(std::span<const Entry> entries, std::span<const Event> events,
              const Sink::Confirm& confirm);
  // Until only so many of those are not done. A failure takes back all that are not.
  absl::Status Await(size_t most_left = 0);
  // After Await. A second call does nothing.
  virtual absl::Status Close() = 0;

  // What later parts must have too, if the format keeps that.
  virtual const Contents* contents() const { return nullptr; }
  // See Sink.
  virtual uint64_t array_bytes() const { return 0; }
  virtual Limits limits() const { return {}; }
  // What counts towards the size of a part.
  virtual uint64_t BytesFor(const Entry& entry) const = 0;
  virtual const Path& path() const = 0;
  const IndexHeader& header() const { return header_; }
  uint64_t data_bytes() const { return end_.data_bytes; }
  uint64_t own_frames() const { return end_.frames; }
  // These two include the earlier parts.
  uint64_t frame_count() const { return header_.earlier_frames + end_.frames; }
  uint64_t end_sequence() const { return end_.sequence; }
  uint64_t written_sequence() const { return (before_.empty() ? end_ : before_.front()).sequence; }
  const Progress& progress() const { return end_.progress; }
  // As the next part's header has them.
  std::array<std::byte, 16> last_events() const;

 protected:
  struct End {
    // Of a part that has nothing yet.
    static End Of(const IndexHeader& header);

    uint64_t data_bytes = 0;
    uint64_t frames = 0;
    uint64_t sequence = 0;
    Progress progress;
    // In Rogue's index.
    uint64_t entries = 0;
  };

  PartWriter(const IndexHeader& header, Disk& disk)
      : disk_(disk), header_(header), end_(End::Of(header)) {}

  IndexHeader& mutable_header() { return header_; }
  Disk& disk() const { return disk_; }
  End& end() { return end_; }
  const End& end() const { return end_; }

 private:
  // Spools the payloads, and returns what then makes them part of the file. `end_sequence` is as it
  // will be then.
  virtual Spool::Step Prepare(std::span<const Entry> entries, std::span<const Event> events,
                              uint64_t end_sequence) = 0;
  // After a failure, when the counts are again those of the file.
  virtual void Undo(const absl::Status& failure) = 0;
  // Of its frame with that number. Nothing if that is corrupt.
  virtual absl::StatusOr<std::optional<uint64_t>> SequenceOf(uint64_t number) const = 0;

  Disk& disk_;
  IndexHeader header_;
  End end_;
  // As it was before each Append that is not done.
  std::deque<End> before_;
};

}  // namespace rdmad::recording

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "recording/sink.h"

namespace rdmad::recording {

// Appends to one data file and its index, and keeps other recorders out. The payloads go first and
// the records after, so a frame is in the recording exactly when its record is whole.
class PartWriter {
 public:
  // One Append takes at most this many frames, and this many bytes unless it is a single frame.
  // That bounds the torn tail that a crash can leave.
  static constexpr size_t kMostFrames = 512;
  static constexpr uint64_t kMostBytes = 8 << 20;

  static absl::StatusOr<std::unique_ptr<PartWriter>> Create(const Path& path, IndexHeader header,
                                                            std::string_view layout, bool sync);
  // Changes nothing. Null if a crash left the part without a header, and so without frames.
  static absl::StatusOr<std::unique_ptr<PartWriter>> Reopen(const Path& path, bool sync);
  struct Cut {
    uint64_t bytes = 0;
    // Where they are now, if they have frames that will not come again.
    std::optional<Path> saved_as;
    // Frames that the index listed, the data lacked, and that will not come again.
    uint64_t lost_frames = 0;
  };
  // A reopened part takes these in turn, and only the last changes it. The first refuses more
  // damage than a crash can leave.
  absl::Status FindEnd(uint64_t longest_frame);
  absl::StatusOr<bool> HasAllFrom(uint64_t sequence) const;
  // `kept_from` is the first frame that the daemon can give again. An index of format 1 becomes one
  // of the present format.
  absl::StatusOr<Cut> CutTornTail(uint64_t kept_from);

  // Appends all or nothing. `confirm` can still refuse once the payloads have been read.
  absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                      const std::function<absl::Status()>& confirm);

  const IndexHeader& header() const { return header_; }
  const Path& path() const { return data_.path(); }
  uint64_t data_bytes() const { return data_bytes_; }
  // These two include the earlier parts.
  uint64_t frame_count() const { return header_.earlier_frames + own_frames_; }
  uint64_t end_sequence() const { return end_sequence_; }
  const Progress& progress() const { return progress_; }
  // As the next part's header has them.
  std::array<std::byte, 16> last_events() const;

 private:
  PartWriter(File data, File index, const IndexHeader& header, bool sync);

  IndexLayout layout() const { return {header_.version}; }
  absl::Status Write(std::span<const Entry> entries, std::span<const Event> events,
                     const std::function<absl::Status()>& confirm);
  absl::StatusOr<bool> IsWhole(const IndexRecord& record, uint64_t data_size) const;
  // Copies it to a file of its own if it starts with a whole frame.
  absl::StatusOr<std::optional<Path>> SaveTail(uint64_t bytes) const;
  absl::Status KeepLastEvents(uint64_t listed);
  absl::Status UpgradeIndex();
  // Takes both files back to what is counted below.
  absl::Status CutBack();

  const File data_;
  File index_;
  IndexHeader header_;
  const bool sync_;
  uint64_t data_bytes_ = 0;
  uint64_t entry_count_ = 0;
  uint64_t own_frames_ = 0;
  uint64_t end_sequence_;
  Progress progress_;
  Cut tail_;

  std::vector<RogueHeader> headers_;
  std::vector<IndexRecord> records_;
  std::vector<iovec> pieces_;
};

}  // namespace rdmad::recording

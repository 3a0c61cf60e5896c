#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "recording/file.h"
#include "recording/hdf5/patches.h"

namespace rdmad::recording::hdf5 {

// HDF5 changes its own structures in place, and one that is torn hides frames that were safe long
// ago. So while a part is open, the file beside it has a checkpoint, of what was there at the last
// sync, and a commit, of all that has changed since. Its lock keeps other recorders out.
class Journal {
 public:
  struct Record {
    uint64_t number = 0;
    // The part has so many with these patches, of which so many were on the disk.
    uint64_t frames = 0;
    uint64_t durable_frames = 0;
    Patches patches;
  };

  static Path PathOf(const Path& part) { return part.native() + ".journal"; }
  static bool IsLocked(const Path& part);
  // One that it makes is removed again, unless it is written to.
  static absl::StatusOr<std::shared_ptr<Journal>> Open(const Path& part);
  Journal(const Journal&) = delete;
  ~Journal();

  // These three are of what an earlier recorder has left.
  bool was_left() const { return was_left_; }
  const std::optional<Record>& last_commit() const { return commit_; }
  const std::optional<Record>& last_checkpoint() const { return checkpoint_; }

  // Before the first commit, when the part is on the disk with so many frames.
  absl::Status Begin(uint64_t frames);
  // Before the part is changed so.
  absl::Status Commit(const Patches& in_place, uint64_t frames);
  // After that. `fresh` is what was written past the part's earlier end.
  void NoteWritten(const Patches& fresh, const Patches& in_place, uint64_t frames);
  // For blocks that have been in the part since before it knew of them.
  void NoteUnchanged(const Patches& blocks) { NoteWritten(blocks, {}, frames_); }
  bool Knows(uint64_t offset) const { return blocks_.contains(offset); }
  // Whether it can forget nothing more without a checkpoint.
  bool is_full() const { return block_bytes_ > kMostBlockBytes; }

  // These two are for any thread, and sync the `part` first.
  absl::Status Checkpoint(const File& part);
  absl::Status Retire(const File& part);

 private:
  static constexpr uint64_t kMostBlockBytes = 512 << 10;

  struct Block {
    uint64_t tick = 0;
    std::vector<std::byte> bytes;
  };

  explicit Journal(File file) : file_(std::move(file)) {}
  absl::StatusOr<std::optional<Record>> ReadSlot(uint64_t slot) const;
  absl::Status WriteSlot(uint64_t slot, const Record& record) const;
  std::vector<std::map<uint64_t, Block>::iterator> OldestFirst(uint64_t after_tick = 0);
  absl::Status SyncPart(const File& part);

  const File file_;
  bool was_left_ = false;
  std::optional<Record> commit_;
  std::optional<Record> checkpoint_;
  // Guards the next two, and comes before mutex_.
  std::mutex sync_mutex_;
  uint64_t next_slot_ = 0;
  bool has_durable_name_ = false;

  std::mutex mutex_;
  uint64_t number_ = 0;
  uint64_t frames_ = 0;
  uint64_t durable_frames_ = 0;
  // The structures that were written last, which are those that will be again.
  std::map<uint64_t, Block> blocks_;
  uint64_t block_bytes_ = 0;
  uint64_t tick_ = 0;
  // The blocks up to this are in a checkpoint that is on the disk.
  uint64_t durable_tick_ = 0;
};

}  // namespace rdmad::recording::hdf5

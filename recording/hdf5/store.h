#pragma once

#include <array>
#include <memory>

#include "recording/file.h"
#include "recording/hdf5/journal.h"
#include "recording/hdf5/library.h"
#include "recording/hdf5/patches.h"
#include "recording/spool.h"

namespace rdmad::recording::hdf5 {

// One file, as libhdf5 sees it. Frames go to the spool, into space that nothing yet refers to. All
// else waits for Commit, so that a failure leaves the file as it was, and libhdf5, which does not
// recover from one, never hears of it.
class Store {
 public:
  // `patches` lie over the file, for reading it as they would make it.
  explicit Store(std::shared_ptr<const File> file, Patches patches = {})
      : file_(std::move(file)), pending_{.in_place = std::move(patches)} {}
  Store(const Store&) = delete;

  const File& file() const { return *file_; }
  // Each handle must be gone before this is.
  Handle CreateFile();
  // It takes no notice that an earlier writer has left it open.
  Handle OpenToAppend();
  Handle OpenToRead(bool is_being_written);

  // While it has one, the bytes of datasets go there.
  void set_spool(Spool* spool) { spool_ = spool; }
  // Takes what libhdf5 has flushed. The step puts that into the file, in an order that readers can
  // follow, and may run on another thread while libhdf5 makes the next. With the `journal`, the
  // file then has so many `frames`.
  Spool::Step Seal(Journal* journal = nullptr, uint64_t frames = 0);
  absl::Status Commit(Journal* journal = nullptr, uint64_t frames = 0) {
    return Seal(journal, frames)();
  }
  // Whether a commit has failed after it had begun to change what readers see.
  bool is_torn() const { return is_torn_; }
  // Frees what an earlier writer has left past the end.
  absl::Status CutUnallocated() const;
  absl::Status Apply(const Patches& patches) const;
  // Of the first read that has failed.
  const absl::Status& status() const { return status_; }

  // The rest is for the driver.

  uint64_t end_of_allocation() const { return allocated_; }
  void set_end_of_allocation(uint64_t end) { allocated_ = end; }
  uint64_t end_of_file() const { return file_->Size().value_or(0); }
  void Read(uint64_t offset, std::span<std::byte> bytes);
  void Write(uint64_t offset, std::span<const std::byte> bytes, bool is_of_dataset);

 private:
  // In the order that they are written in. The first is the bytes of datasets.
  struct Change {
    Patches rows;
    Patches fresh;
    Patches superblock;
    Patches in_place;
  };

  absl::Status MakeUndoable(const Patches& in_place, Journal& journal) const;
  absl::Status Apply(const Change& change, uint64_t file_bytes, Journal* journal, uint64_t frames);

  const std::shared_ptr<const File> file_;
  Spool* spool_ = nullptr;
  uint64_t allocated_ = 0;
  uint64_t committed_ = 0;
  Change pending_;
  // Those that may not yet be in the file, the older first.
  std::array<std::shared_ptr<const Change>, 2> sealed_;
  bool is_torn_ = false;
  absl::Status status_;
};

bool HasSignature(const File& file);
// Whether the file says that a program is writing it.
bool IsMarkedOpen(const File& file);

}  // namespace rdmad::recording::hdf5

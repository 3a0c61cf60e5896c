#include "recording/hdf5/store.h"

#include <algorithm>

#include "base/status.h"
#include "recording/hdf5/driver.h"

namespace rdmad::recording::hdf5 {
namespace {

// For a structure that is read while it is written. The pauses double, from 1 ns.
constexpr unsigned kReadAttempts = 27;

// The start of a superblock of version 2 or 3.
struct Superblock {
  static Superblock Of(const File& file) {
    Superblock start;
    return file.Read(0, std::as_writable_bytes(std::span(&start, 1))).ok() ? start : Superblock();
  }

  std::array<char, 8> signature{};
  uint8_t version = 0;
  std::array<uint8_t, 2> sizes{};
  uint8_t flags = 0;
};

}  // namespace

bool HasSignature(const File& file) {
  return std::ranges::equal(Superblock::Of(file).signature, std::string_view("\x89HDF\r\n\x1a\n"));
}

bool IsMarkedOpen(const File& file) {
  const Superblock start = Superblock::Of(file);
  return start.version >= 3 && start.flags != 0;
}

Handle Store::CreateFile() {
  return Handle(H5Fcreate(file_->path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, AccessThrough(*this)));
}

Handle Store::OpenToAppend() {
  const Handle access = AccessThrough(*this);
  // As h5clear does.
  hbool_t clears = true;
  H5Pset(access, "clear_status_flags", &clears);
  // Rows then go straight to their place in a chunk.
  H5Pset_cache(access, 0, 0, 0, 0);
  committed_ = end_of_file();
  Handle file(H5Fopen(file_->path().c_str(), H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE, access));
  committed_ = allocated_;
  return file;
}

Handle Store::OpenToRead(bool is_being_written) {
  const Handle access = AccessThrough(*this);
  H5Pset_metadata_read_attempts(access, is_being_written ? kReadAttempts : 1);
  return Handle(H5Fopen(file_->path().c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access));
}

void Store::Read(uint64_t offset, std::span<std::byte> bytes) {
  const uint64_t size = end_of_file();
  const size_t there = std::min<uint64_t>(bytes.size(), size - std::min(size, offset));
  status_.Update(file_->Read(offset, bytes.first(there)));
  std::ranges::fill(bytes.subspan(there), std::byte{0});
  const auto lay_over = [&](uint64_t start, std::span<const std::byte> patch) {
    const uint64_t begin = std::max(start, offset);
    const uint64_t end = std::min(start + patch.size(), offset + bytes.size());
    if (begin < end) std::memcpy(&bytes[begin - offset], &patch[begin - start], end - begin);
  };
  for (const Change* change : {sealed_[0].get(), sealed_[1].get(), &std::as_const(pending_)}) {
    if (change == nullptr) continue;
    for (const Patches* patches :
         {&change->rows, &change->fresh, &change->superblock, &change->in_place}) {
      patches->ForEach(lay_over);
    }
  }
}

void Store::Write(uint64_t offset, std::span<const std::byte> bytes, bool is_of_dataset) {
  if (is_of_dataset && spool_ != nullptr) return spool_->Write(*file_, offset, bytes);
  if (offset == 0) pending_.superblock.Clear();
  Patches& patches = is_of_dataset          ? pending_.rows
                     : offset == 0          ? pending_.superblock
                     : offset >= committed_ ? pending_.fresh
                                            : pending_.in_place;
  patches.Add(offset, bytes);
}

absl::Status Store::Apply(const Patches& patches) const {
  absl::Status status;
  patches.ForEach([&](uint64_t offset, std::span<const std::byte> bytes) {
    if (status.ok()) status = file_->Write(offset, bytes);
  });
  return status;
}

absl::Status Store::CutUnallocated() const {
  return end_of_file() > allocated_ ? file_->Truncate(allocated_) : absl::OkStatus();
}

Spool::Step Store::Seal(Journal* journal, uint64_t frames) {
  sealed_ = {sealed_[1], std::make_shared<Change>(std::exchange(pending_, {}))};
  committed_ = allocated_;
  return [=, this, change = sealed_[1], file_bytes = allocated_, status = status_] {
    return status.ok() ? Apply(*change, file_bytes, journal, frames) : status;
  };
}

// A checkpoint can put back only the blocks that it has.
absl::Status Store::MakeUndoable(const Patches& in_place, Journal& journal) const {
  Patches unknown;
  absl::Status status;
  in_place.ForEach([&](uint64_t offset, std::span<const std::byte> bytes) {
    if (journal.Knows(offset)) return;
    std::vector<std::byte> old(bytes.size());
    status.Update(file_->Read(offset, old));
    if (std::ranges::count(old, std::byte{0}) < std::ssize(old)) return unknown.Add(offset, old);
    // It is the first write to a block that was allocated earlier.
    status.Update(file_->Reserve(offset, bytes.size()));
  });
  RDMAD_RETURN_IF_ERROR(status);
  if (unknown.bytes().empty() && !journal.is_full()) return absl::OkStatus();
  journal.NoteUnchanged(unknown);
  return journal.Checkpoint(*file_);
}

absl::Status Store::Apply(const Change& change, uint64_t file_bytes, Journal* journal,
                          uint64_t frames) {
  RDMAD_RETURN_IF_ERROR(Apply(change.rows));
  RDMAD_RETURN_IF_ERROR(Apply(change.fresh));
  if (end_of_file() < file_bytes) RDMAD_RETURN_IF_ERROR(file_->Truncate(file_bytes));
  // The superblock leads, since it says how far the others may point.
  Patches changes = change.superblock;
  changes.Append(change.in_place);
  if (journal != nullptr) {
    RDMAD_RETURN_IF_ERROR(MakeUndoable(change.in_place, *journal));
    RDMAD_RETURN_IF_ERROR(journal->Commit(changes, frames));
  }
  is_torn_ = true;
  RDMAD_RETURN_IF_ERROR(Apply(changes));
  is_torn_ = false;
  if (journal != nullptr) journal->NoteWritten(change.fresh, changes, frames);
  return absl::OkStatus();
}

}  // namespace rdmad::recording::hdf5

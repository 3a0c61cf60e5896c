#include "recording/hdf5/journal.h"

#include <algorithm>

#include "base/status.h"
#include "recording/format.h"

namespace rdmad::recording::hdf5 {
namespace {

// Checkpoints take the first two in turn, and each commit the last.
constexpr uint64_t kCommitSlot = 2;
constexpr uint64_t kSlotBytes = 1 << 20;
constexpr uint64_t kBlockOverheadBytes = 16;

struct SlotHead {
  std::array<char, 8> magic = {'R', 'D', 'M', 'A', 'D', 'J', 'N', '1'};
  uint64_t number = 0;
  uint64_t frames = 0;
  uint64_t durable_frames = 0;
  uint64_t bytes = 0;
  uint32_t checksum = 0;
  uint32_t seal = 0;
};

}  // namespace

bool Journal::IsLocked(const Path& part) {
  const absl::StatusOr<File> file = File::Open(PathOf(part), File::Mode::kRead);
  return file.ok() && file->LockedByAnother();
}

absl::StatusOr<std::shared_ptr<Journal>> Journal::Open(const Path& part) {
  const bool was_left = Exists(PathOf(part));
  RDMAD_ASSIGN_OR_RETURN(File file, File::Open(PathOf(part), File::Mode::kUpdateOrCreate));
  const absl::Status locked = file.Lock();
  if (!locked.ok() && !file.LockedByAnother()) return locked;
  if (!locked.ok() || !file.IsLinked()) {
    return absl::FailedPreconditionError("another recorder is writing " + QuotePath(part) +
                                         "; stop it first, or name another file");
  }
  std::shared_ptr<Journal> journal(new Journal(std::move(file)));
  journal->was_left_ = was_left;
  for (uint64_t slot = 0; slot < kCommitSlot; ++slot) {
    RDMAD_ASSIGN_OR_RETURN(std::optional<Record> record, journal->ReadSlot(slot));
    if (!record || record->number < journal->number_) continue;
    journal->number_ = record->number;
    journal->checkpoint_ = std::move(record);
    journal->next_slot_ = 1 - slot;
  }
  RDMAD_ASSIGN_OR_RETURN(std::optional<Record> commit, journal->ReadSlot(kCommitSlot));
  if (commit && commit->number >= journal->number_) {
    journal->number_ = commit->number;
    journal->commit_ = std::move(commit);
  }
  return journal;
}

Journal::~Journal() {
  if (!was_left_ && file_.Size().value_or(1) == 0 && file_.IsLinked()) {
    RemoveFile(file_.path()).IgnoreError();
  }
}

absl::StatusOr<std::optional<Journal::Record>> Journal::ReadSlot(uint64_t slot) const {
  RDMAD_ASSIGN_OR_RETURN(const uint64_t size, file_.Size());
  SlotHead head;
  const uint64_t start = slot * kSlotBytes + sizeof(head);
  if (size < start) return std::nullopt;
  RDMAD_RETURN_IF_ERROR(file_.Read(slot * kSlotBytes, BytesOf(head)));
  if (head.magic != SlotHead().magic || head.seal != SealOf(head) || head.bytes > size - start) {
    return std::nullopt;
  }
  std::vector<std::byte> bytes(head.bytes);
  RDMAD_RETURN_IF_ERROR(file_.Read(start, bytes));
  if (Checksum(bytes) != head.checksum) return std::nullopt;
  return Record{head.number, head.frames, head.durable_frames, Patches(std::move(bytes))};
}

absl::Status Journal::WriteSlot(uint64_t slot, const Record& record) const {
  const std::span<const std::byte> bytes = record.patches.bytes();
  SlotHead head{.number = record.number,
                .frames = record.frames,
                .durable_frames = record.durable_frames,
                .bytes = bytes.size(),
                .checksum = Checksum(bytes)};
  head.seal = SealOf(head);
  std::array pieces = {iovec{&head, sizeof(head)},
                       iovec{const_cast<std::byte*>(bytes.data()), bytes.size()}};
  return file_.Write(slot * kSlotBytes, std::span(pieces));
}

absl::Status Journal::Begin(uint64_t frames) {
  frames_ = durable_frames_ = frames;
  // What it has would take a later resume back to before this one.
  return file_.Truncate(0);
}

absl::Status Journal::Commit(const Patches& in_place, uint64_t frames) {
  std::unique_lock lock(mutex_);
  Record record{number_ + 1, frames, durable_frames_};
  // After a power cut the part may be ahead of this record, and must go back to it in every block.
  for (const auto place : OldestFirst(durable_tick_))
    record.patches.Add(place->first, place->second.bytes);
  lock.unlock();
  record.patches.Append(in_place);
  return WriteSlot(kCommitSlot, record);
}

void Journal::NoteWritten(const Patches& fresh, const Patches& in_place, uint64_t frames) {
  const std::lock_guard lock(mutex_);
  ++number_;
  frames_ = frames;
  for (const Patches* patches : {&fresh, &in_place}) {
    patches->ForEach([&](uint64_t offset, std::span<const std::byte> bytes) {
      const auto [place, is_new] = blocks_.try_emplace(offset);
      Block& block = place->second;
      block_bytes_ += bytes.size() + (is_new ? kBlockOverheadBytes : -block.bytes.size());
      block.tick = ++tick_;
      block.bytes.assign(bytes.begin(), bytes.end());
    });
  }
  if (block_bytes_ <= kMostBlockBytes) return;
  for (const auto place : OldestFirst()) {
    if (block_bytes_ <= kMostBlockBytes * 3 / 4 || place->second.tick > durable_tick_) break;
    block_bytes_ -= place->second.bytes.size() + kBlockOverheadBytes;
    blocks_.erase(place);
  }
}

std::vector<std::map<uint64_t, Journal::Block>::iterator> Journal::OldestFirst(
    uint64_t after_tick) {
  std::vector<std::map<uint64_t, Block>::iterator> places;
  for (auto place = blocks_.begin(); place != blocks_.end(); ++place) {
    if (place->second.tick > after_tick) places.push_back(place);
  }
  std::sort(places.begin(), places.end(),
            [](auto one, auto other) { return one->second.tick < other->second.tick; });
  return places;
}

absl::Status Journal::SyncPart(const File& part) {
  RDMAD_RETURN_IF_ERROR(part.Sync());
  return std::exchange(has_durable_name_, true) ? absl::OkStatus() : part.SyncFolder();
}

absl::Status Journal::Checkpoint(const File& part) {
  const std::lock_guard syncing(sync_mutex_);
  std::unique_lock lock(mutex_);
  Record record{number_, frames_, frames_};
  const uint64_t tick = tick_;
  for (const auto place : OldestFirst()) record.patches.Add(place->first, place->second.bytes);
  lock.unlock();
  RDMAD_RETURN_IF_ERROR(SyncPart(part));
  absl::Status written = WriteSlot(next_slot_, record);
  // The next commit finds that too, and ends the recording in good order.
  if (absl::IsResourceExhausted(written)) return absl::OkStatus();
  RDMAD_RETURN_IF_ERROR(written);
  RDMAD_RETURN_IF_ERROR(file_.Sync());
  next_slot_ = 1 - next_slot_;
  lock.lock();
  durable_frames_ = record.frames;
  durable_tick_ = tick;
  return absl::OkStatus();
}

absl::Status Journal::Retire(const File& part) {
  const std::lock_guard syncing(sync_mutex_);
  RDMAD_RETURN_IF_ERROR(SyncPart(part));
  return file_.IsLinked() ? RemoveFile(file_.path()) : absl::OkStatus();
}

}  // namespace rdmad::recording::hdf5

// How an Hdf5Writer goes on with a part that an earlier recorder has left.
#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "recording/hdf5/hdf5_writer.h"

namespace rdmad::recording::hdf5 {
namespace {

constexpr size_t kLengthColumn = 2;

bool BeginsWithZeros(const File& file) {
  uint64_t start = 0;
  return file.Read(0, std::as_writable_bytes(std::span(&start, 1))).ok() && start == 0;
}

uint64_t SumOf(const Series& lengths, uint64_t count) {
  uint64_t sum = 0;
  std::vector<uint32_t> block;
  for (uint64_t row = 0; row < count; row += block.size()) {
    block.resize(std::min<uint64_t>(count - row, 1 << 16));
    lengths.Read(row, std::as_writable_bytes(std::span(block)));
    sum = std::accumulate(block.begin(), block.end(), sum);
  }
  return sum;
}

absl::Status CannotResume(const Path& path, std::string_view why) {
  return absl::FailedPreconditionError(
      absl::StrFormat("cannot go on with %s: %s", QuotePath(path), why));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Hdf5Writer>> Hdf5Writer::Reopen(const Path& path, Disk& disk) {
  RDMAD_ASSIGN_OR_RETURN(File file, File::Open(path, File::Mode::kUpdate));
  std::error_code error;
  RDMAD_ASSIGN_OR_RETURN(auto journal,
                         Journal::Open(is_symlink(path, error) ? canonical(path, error) : path));
  if (file.IsTakenByAnother()) {
    return CannotResume(path, "another program has it open for writing; close it there");
  }
  const auto& commit = journal->last_commit();
  const auto& checkpoint = journal->last_checkpoint();
  RDMAD_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  if (!HasSignature(file)) {
    // Before its first sync, frames may have reached the disk, but nothing that leads to them.
    if (size == 0 || (journal->was_left() && !checkpoint && BeginsWithZeros(file))) return nullptr;
    if (!checkpoint) return CannotResume(path, "it is no HDF5 file; name another file");
  }

  // After a kill the first of these holds, and after a power cut at least the second.
  Patches latest;
  if (IsMarkedOpen(file) && commit) {
    if (checkpoint) latest = checkpoint->patches;
    latest.Append(commit->patches);
  }
  std::vector<const Patches*> ways = {&latest};
  if (checkpoint) ways.push_back(&checkpoint->patches);
  std::optional<uint64_t> durable_frames;
  if (checkpoint) durable_frames = checkpoint->frames;
  if (commit) durable_frames = std::max(durable_frames.value_or(0), commit->durable_frames);
  absl::Status first_failure;
  for (const Patches* patches : ways) {
    absl::StatusOr<std::unique_ptr<Found>> found = Try(path, *patches, durable_frames);
    first_failure.Update(found.status());
    if (!found.ok()) continue;
    std::unique_ptr<Hdf5Writer> self(
        new Hdf5Writer(std::make_shared<File>(std::move(file)), journal,
                       (*found)->reader->datasets().description, disk));
    RDMAD_RETURN_IF_ERROR(self->TakeEnd(*std::move(found)));
    return self;
  }
  return first_failure;
}

absl::StatusOr<std::unique_ptr<Hdf5Writer::Found>> Hdf5Writer::Try(
    const Path& path, const Patches& patches, std::optional<uint64_t> durable_frames) {
  auto found = std::make_unique<Found>(patches);
  RDMAD_ASSIGN_OR_RETURN(found->reader,
                         Hdf5Reader::Open(path, /*read_payloads=*/true, found->findings, patches));
  const Datasets& datasets = found->reader->datasets();
  if (!datasets.is_writable() || datasets.description.joined) {
    return CannotResume(path, "another program has laid it out anew; name another file");
  }
  const uint64_t count = datasets.frame_count();
  found->reader->SkipTo(
      std::min(durable_frames.value_or(count), count - std::min<uint64_t>(count, 1)));
  while (found->findings.damage_count() == 0) {
    RDMAD_ASSIGN_OR_RETURN(const auto frame, found->reader->Next());
    if (!frame) break;
    found->last_events.clear();
  }
  if (found->findings.damage_count() == 0) return found;
  return CannotResume(path,
                      "its last frames are damaged, more than a crash leaves, so nothing is "
                      "changed. `rdmactl convert` saves those that are whole");
}

absl::Status Hdf5Writer::TakeEnd(std::unique_ptr<Found> found) {
  found_ = std::move(found);
  const Datasets& datasets = found_->reader->datasets();
  if (const uint64_t count = datasets.frame_count(); count > 0) {
    const uint64_t sequence = datasets.NumberAt(0, count - 1) + 1;
    // A compressed stream has padding, which does not count.
    const uint64_t bytes = datasets.stream ? SumOf(datasets.columns[kLengthColumn], count)
                                           : count * datasets.schema.array_bytes();
    end() = {bytes, count, sequence, {sequence}};
  }
  for (const Event& event : found_->last_events) end().progress.Note({&event, 1}, event.sequence);
  return TakeFailure("read", path());
}

absl::StatusOr<std::optional<uint64_t>> Hdf5Writer::SequenceOf(uint64_t number) const {
  const uint64_t sequence = found_->reader->datasets().NumberAt(0, number);
  RDMAD_RETURN_IF_ERROR(TakeFailure("read", path()));
  return sequence;
}

absl::StatusOr<PartWriter::Cut> Hdf5Writer::CutTornTail(uint64_t kept_from) {
  Cut cut;
  if (const auto& commit = journal_->last_commit(); commit && commit->frames > own_frames()) {
    cut.lost_frames =
        std::min(commit->frames - own_frames(), kept_from - std::min(kept_from, end_sequence()));
  }
  const Patches patches = std::move(found_->patches);
  found_.reset();
  RDMAD_RETURN_IF_ERROR(Store(file_).Apply(patches));
  RDMAD_RETURN_IF_ERROR(file_->Sync());
  RDMAD_RETURN_IF_ERROR(journal_->Begin(own_frames()));
  journal_->NoteWritten({}, patches, own_frames());
  RDMAD_RETURN_IF_ERROR(OpenDatasets());
  RDMAD_RETURN_IF_ERROR(store_->CutUnallocated());
  // The journal has none since Begin.
  RDMAD_RETURN_IF_ERROR(journal_->Checkpoint(*file_));
  SyncLater(end_sequence());
  return cut;
}

}  // namespace rdmad::recording::hdf5

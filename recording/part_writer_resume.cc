// How a PartWriter goes on with a part that an earlier recorder has left.
#include <unistd.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"
#include "recording/part_writer.h"

namespace rdmad::recording {

absl::StatusOr<std::unique_ptr<PartWriter>> PartWriter::Reopen(const Path& path, bool sync) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kUpdate));
  RDMAD_RETURN_IF_ERROR(data.Lock());
  uint64_t index_size = 0;
  if (Exists(IndexPath(path))) {
    RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(path), File::Mode::kUpdate));
    RDMAD_ASSIGN_OR_RETURN(const std::optional<IndexHeader> header, ReadIndexHeader(index));
    if (header) {
      return std::unique_ptr<PartWriter>(
          new PartWriter(std::move(data), std::move(index), *header, sync));
    }
    RDMAD_ASSIGN_OR_RETURN(index_size, index.Size());
  }
  RDMAD_ASSIGN_OR_RETURN(const uint64_t data_size, data.Size());
  if (data_size == 0 && index_size == 0) return nullptr;
  return absl::FailedPreconditionError(absl::StrFormat(
      "cannot resume %s: its index %s is missing or damaged, so nothing says which frames it has; "
      "record to another file",
      QuotePath(path), QuotePath(IndexPath(path))));
}

absl::Status PartWriter::FindEnd(uint64_t longest_frame) {
  RDMAD_ASSIGN_OR_RETURN(const uint64_t data_size, data_.Size());
  RDMAD_ASSIGN_OR_RETURN(const uint64_t index_size, index_.Size());
  const uint64_t listed = layout().EntriesIn(index_size);
  // Entries after the last whole frame that are no events.
  uint64_t torn = 0;
  for (entry_count_ = listed; entry_count_ > 0 && torn <= kMostFrames; --entry_count_) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(index_, layout(), entry_count_ - 1));
    if (record && !record->is_frame()) continue;
    RDMAD_ASSIGN_OR_RETURN(const bool is_whole, record && record->length <= longest_frame
                                                    ? IsWhole(*record, data_size)
                                                    : false);
    torn += is_whole ? 0 : 1;
    if (!is_whole) continue;
    data_bytes_ = record->end_offset();
    own_frames_ = record->tail.number + 1;
    end_sequence_ = record->sequence + 1;
    progress_ = {end_sequence_};
    break;
  }
  const uint64_t longest_write = std::max(kMostBytes, longest_frame + sizeof(RogueHeader));
  if (torn > kMostFrames || data_size - data_bytes_ > longest_write) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot resume %s: it and its index differ by more than a killed recorder leaves, so "
        "nothing is cut; `rdmactl inspect` shows the damage. Record to another file",
        QuotePath(path())));
  }
  tail_ = {.bytes = data_size - data_bytes_, .lost_frames = torn};
  return KeepLastEvents(listed);
}

absl::Status PartWriter::KeepLastEvents(uint64_t listed) {
  while (entry_count_ < listed) {
    RDMAD_ASSIGN_OR_RETURN(const auto first, ReadIndexRecord(index_, layout(), entry_count_));
    if (first && first->tail.kind == EntryTail::kLayoutText) {
      ++entry_count_;
      continue;
    }
    if (!first || first->tail.kind != EntryTail::kEvent) break;
    RDMAD_ASSIGN_OR_RETURN(const RecordedEvent found,
                           ReadEvent(index_, *first, entry_count_, listed));
    if (!found.is_whole) break;
    progress_.Note({&found.event, 1}, found.event.sequence);
    entry_count_ = found.end;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> PartWriter::HasAllFrom(uint64_t sequence) const {
  if (sequence >= end_sequence_) return true;
  const uint64_t count = end_sequence_ - sequence;
  if (count > own_frames_) {
    return count <= frame_count() && end_sequence_ - own_frames_ == header_.earlier_end_sequence;
  }
  // Events among the last frames have moved it further from the end.
  for (uint64_t place = entry_count_ - std::min(count, entry_count_) + 1; place-- > 0;) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(index_, layout(), place));
    if (!record || !record->is_frame() || record->tail.number > own_frames_ - count) continue;
    return record->tail.number == own_frames_ - count && record->sequence == sequence;
  }
  return false;
}

absl::StatusOr<PartWriter::Cut> PartWriter::CutTornTail(uint64_t kept_from) {
  Cut cut{.bytes = tail_.bytes};
  if (kept_from > end_sequence_) {
    cut.lost_frames = std::min(tail_.lost_frames, kept_from - end_sequence_);
    RDMAD_ASSIGN_OR_RETURN(cut.saved_as, SaveTail(cut.bytes));
  }
  if (header_.version != kVersion) RDMAD_RETURN_IF_ERROR(UpgradeIndex());
  RDMAD_RETURN_IF_ERROR(CutBack());
  // What an earlier recorder wrote but did not release is released next, and must be as safe.
  if (sync_) {
    RDMAD_RETURN_IF_ERROR(data_.Sync());
    RDMAD_RETURN_IF_ERROR(index_.Sync());
    RDMAD_RETURN_IF_ERROR(index_.SyncFolder());
  }
  return cut;
}

absl::StatusOr<std::optional<Path>> PartWriter::SaveTail(uint64_t bytes) const {
  RogueHeader first;
  if (bytes < sizeof(first)) return std::nullopt;
  RDMAD_RETURN_IF_ERROR(data_.Read(data_bytes_, BytesOf(first)));
  if (first.size > bytes - sizeof(first.size)) return std::nullopt;
  std::vector<std::byte> tail(bytes);
  RDMAD_RETURN_IF_ERROR(data_.Read(data_bytes_, tail));
  const Path name = absl::StrFormat("%s.cut-%d", path().native(), UnixNanos());
  RDMAD_ASSIGN_OR_RETURN(const File file, File::Open(name, File::Mode::kCreate));
  absl::Status saved = file.Write(0, std::span(tail));
  if (saved.ok()) saved = file.Sync();
  if (saved.ok()) return name;
  unlink(name.c_str());
  return saved;
}

absl::StatusOr<bool> PartWriter::IsWhole(const IndexRecord& record, uint64_t data_size) const {
  if (record.end_offset() > data_size) return false;
  std::vector<std::byte> payload(record.length);
  RDMAD_RETURN_IF_ERROR(data_.Read(record.offset, payload));
  return Checksum(payload) == record.checksum;
}

absl::Status PartWriter::UpgradeIndex() {
  constexpr uint64_t kRecordsAtOnce = 4096;
  const Path path = index_.path();
  const Path unfinished = path.native() + ".upgrading";
  unlink(unfinished.c_str());
  RDMAD_ASSIGN_OR_RETURN(const File next, File::Open(unfinished, File::Mode::kCreate));
  const absl::Cleanup remove = [&] { unlink(unfinished.c_str()); };
  IndexHeader header = header_;
  header.version = kVersion;
  RDMAD_RETURN_IF_ERROR(WriteIndexHeader(next, header));
  for (uint64_t place = 0; place < entry_count_;) {
    std::vector<Format1Record> old(std::min(kRecordsAtOnce, entry_count_ - place));
    RDMAD_RETURN_IF_ERROR(
        index_.Read(layout().OffsetOf(place), std::as_writable_bytes(std::span(old))));
    const uint64_t offset = IndexLayout().OffsetOf(place);
    records_.clear();
    // One that is corrupt stays so.
    for (const Format1Record& each : old)
      records_.push_back(Upgraded(each, place++).value_or(IndexRecord()));
    RDMAD_RETURN_IF_ERROR(next.Write(offset, std::as_writable_bytes(std::span(records_))));
  }
  RDMAD_RETURN_IF_ERROR(next.Sync());
  std::error_code error;
  std::filesystem::permissions(unfinished, std::filesystem::status(path, error).permissions(),
                               error);
  if (!error) std::filesystem::rename(unfinished, path, error);
  if (error) return SystemError(error.value(), "cannot replace " + QuotePath(path));
  header_ = header;
  RDMAD_ASSIGN_OR_RETURN(index_, File::Open(path, File::Mode::kUpdate));
  return absl::OkStatus();
}

}  // namespace rdmad::recording

// How a RogueWriter goes on with a part that an earlier recorder has left.
#include <unistd.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"
#include "recording/rogue_writer.h"

namespace rdmad::recording {

absl::StatusOr<std::unique_ptr<RogueWriter>> RogueWriter::Reopen(const Path& path, Disk& disk) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kUpdate));
  RDMAD_RETURN_IF_ERROR(data.Lock());
  uint64_t index_size = 0;
  if (Exists(IndexPath(path))) {
    RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(path), File::Mode::kUpdate));
    RDMAD_ASSIGN_OR_RETURN(const std::optional<IndexHeader> header, ReadIndexHeader(index));
    if (header) {
      return std::unique_ptr<RogueWriter>(
          new RogueWriter(std::move(data), std::move(index), *header, disk));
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

absl::Status RogueWriter::FindEnd(uint64_t longest_frame) {
  RDMAD_ASSIGN_OR_RETURN(const uint64_t data_size, data().Size());
  RDMAD_ASSIGN_OR_RETURN(const uint64_t index_size, index().Size());
  const uint64_t listed = layout().EntriesIn(index_size);
  // Entries after the last whole frame that are no events.
  uint64_t torn = 0;
  for (end().entries = listed; end().entries > 0 && torn <= kMostFrames; --end().entries) {
    RDMAD_ASSIGN_OR_RETURN(const auto record,
                           ReadIndexRecord(index(), layout(), end().entries - 1));
    if (record && !record->is_frame()) continue;
    RDMAD_ASSIGN_OR_RETURN(const bool is_whole, record && record->length <= longest_frame
                                                    ? IsWhole(*record, data_size)
                                                    : false);
    torn += is_whole ? 0 : 1;
    if (!is_whole) continue;
    end() = {record->end_offset(),
             record->tail.number + 1,
             record->sequence + 1,
             {record->sequence + 1},
             end().entries};
    break;
  }
  const uint64_t longest_write = std::max(kMostBytes, longest_frame + sizeof(RogueHeader));
  if (torn > kMostFrames || data_size - data_bytes() > longest_write) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot resume %s: it and its index differ by more than a killed recorder leaves, so "
        "nothing is cut; `rdmactl inspect` shows the damage. Record to another file",
        QuotePath(path())));
  }
  tail_ = {.bytes = data_size - data_bytes(), .lost_frames = torn};
  return KeepLastEvents(listed);
}

absl::Status RogueWriter::KeepLastEvents(uint64_t listed) {
  while (end().entries < listed) {
    RDMAD_ASSIGN_OR_RETURN(const auto first, ReadIndexRecord(index(), layout(), end().entries));
    if (first && first->tail.kind == EntryTail::kLayoutText) {
      ++end().entries;
      continue;
    }
    if (!first || first->tail.kind != EntryTail::kEvent) break;
    RDMAD_ASSIGN_OR_RETURN(const RecordedEvent found,
                           ReadEvent(index(), *first, end().entries, listed));
    if (!found.is_whole) break;
    end().progress.Note({&found.event, 1}, found.event.sequence);
    end().entries = found.end;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<uint64_t>> RogueWriter::SequenceOf(uint64_t number) const {
  // Events among the last frames have moved it further from the end.
  for (uint64_t place = end().entries - std::min(own_frames() - number, end().entries) + 1;
       place-- > 0;) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(index(), layout(), place));
    if (!record || !record->is_frame() || record->tail.number > number) continue;
    if (record->tail.number == number) return record->sequence;
    break;
  }
  return std::nullopt;
}

absl::StatusOr<RogueWriter::Cut> RogueWriter::CutTornTail(uint64_t kept_from) {
  Cut cut{.bytes = tail_.bytes};
  if (kept_from > end_sequence()) {
    cut.lost_frames = std::min(tail_.lost_frames, kept_from - end_sequence());
    RDMAD_ASSIGN_OR_RETURN(cut.saved_as, SaveTail(cut.bytes));
  }
  if (header().version != kVersion) RDMAD_RETURN_IF_ERROR(UpgradeIndex());
  RDMAD_RETURN_IF_ERROR(CutBack());
  // What an earlier recorder wrote but did not release is released next, and must be as safe.
  SyncLater(end_sequence());
  return cut;
}

absl::StatusOr<std::optional<Path>> RogueWriter::SaveTail(uint64_t bytes) const {
  RogueHeader first;
  if (bytes < sizeof(first)) return std::nullopt;
  RDMAD_RETURN_IF_ERROR(data().Read(data_bytes(), BytesOf(first)));
  if (first.size > bytes - sizeof(first.size)) return std::nullopt;
  std::vector<std::byte> tail(bytes);
  RDMAD_RETURN_IF_ERROR(data().Read(data_bytes(), tail));
  const Path name = absl::StrFormat("%s.cut-%d", path().native(), UnixNanos());
  RDMAD_ASSIGN_OR_RETURN(const File file, File::Open(name, File::Mode::kCreate));
  absl::Status saved = file.Write(0, std::span(tail));
  if (saved.ok()) saved = file.Sync();
  if (saved.ok()) return name;
  unlink(name.c_str());
  return saved;
}

absl::StatusOr<bool> RogueWriter::IsWhole(const IndexRecord& record, uint64_t data_size) const {
  if (record.end_offset() > data_size) return false;
  std::vector<std::byte> payload(record.length);
  RDMAD_RETURN_IF_ERROR(data().Read(record.offset, payload));
  return Checksum(payload) == record.checksum;
}

absl::Status RogueWriter::UpgradeIndex() {
  constexpr uint64_t kRecordsAtOnce = 4096;
  const Path path = index().path();
  const Path unfinished = path.native() + ".upgrading";
  unlink(unfinished.c_str());
  RDMAD_ASSIGN_OR_RETURN(const File next, File::Open(unfinished, File::Mode::kCreate));
  const absl::Cleanup remove = [&] { unlink(unfinished.c_str()); };
  IndexHeader upgraded = header();
  upgraded.version = kVersion;
  RDMAD_RETURN_IF_ERROR(WriteIndexHeader(next, upgraded));
  for (uint64_t place = 0; place < end().entries;) {
    std::vector<Format1Record> old(std::min(kRecordsAtOnce, end().entries - place));
    RDMAD_RETURN_IF_ERROR(
        index().Read(layout().OffsetOf(place), std::as_writable_bytes(std::span(old))));
    const uint64_t offset = IndexLayout().OffsetOf(place);
    std::vector<IndexRecord> records;
    records.reserve(old.size());
    // One that is corrupt stays so.
    for (const Format1Record& each : old)
      records.push_back(Upgraded(each, place++).value_or(IndexRecord()));
    RDMAD_RETURN_IF_ERROR(next.Write(offset, std::as_writable_bytes(std::span(records))));
  }
  RDMAD_RETURN_IF_ERROR(next.Sync());
  std::error_code error;
  std::filesystem::permissions(unfinished, std::filesystem::status(path, error).permissions(),
                               error);
  if (!error) std::filesystem::rename(unfinished, path, error);
  if (error) return SystemError(error.value(), "cannot replace " + QuotePath(path));
  mutable_header() = upgraded;
  RDMAD_ASSIGN_OR_RETURN(files_->index, File::Open(path, File::Mode::kUpdate));
  return absl::OkStatus();
}

}  // namespace rdmad::recording

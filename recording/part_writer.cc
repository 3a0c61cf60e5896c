#include "recording/part_writer.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"

namespace rdmad::recording {
namespace {

// What the checksum has just read is still in the cache when the kernel copies it.
constexpr uint64_t kBytesPerCall = 256 << 10;

}  // namespace

PartWriter::PartWriter(File data, File index, const IndexHeader& header, bool sync)
    : data_(std::move(data)),
      index_(std::move(index)),
      header_(header),
      sync_(sync),
      end_sequence_(header.earlier_end_sequence) {}

absl::StatusOr<std::unique_ptr<PartWriter>> PartWriter::Create(const Path& path, IndexHeader header,
                                                               bool sync) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kCreate));
  absl::Cleanup remove_data = [&] { unlink(path.c_str()); };
  RDMAD_RETURN_IF_ERROR(data.Lock());
  RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(path), File::Mode::kCreate));
  absl::Cleanup remove_index = [&] { unlink(IndexPath(path).c_str()); };
  header.seal = SealOf(header);
  RDMAD_RETURN_IF_ERROR(index.Write(0, BytesOf(header)));
  if (sync) {
    RDMAD_RETURN_IF_ERROR(index.Sync());
    RDMAD_RETURN_IF_ERROR(index.SyncFolder());
  }
  std::move(remove_data).Cancel();
  std::move(remove_index).Cancel();
  return std::unique_ptr<PartWriter>(
      new PartWriter(std::move(data), std::move(index), header, sync));
}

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
  const uint64_t listed = (index_size - sizeof(IndexHeader)) / sizeof(IndexRecord);
  for (record_count_ = listed; record_count_ > 0 && listed - record_count_ <= kMostFrames;
       --record_count_) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(index_, record_count_ - 1));
    if (!record || record->length > longest_frame) continue;
    RDMAD_ASSIGN_OR_RETURN(const bool whole, IsWhole(*record, data_size));
    if (!whole) continue;
    data_bytes_ = record->end_offset();
    end_sequence_ = record->sequence + 1;
    break;
  }
  const uint64_t longest_write = std::max(kMostBytes, longest_frame + sizeof(RogueHeader));
  if (listed - record_count_ > kMostFrames || data_size - data_bytes_ > longest_write) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot resume %s: it and its index differ by more than a killed recorder leaves, so "
        "nothing is cut; `rdmactl inspect` shows the damage. Record to another file",
        QuotePath(path())));
  }
  tail_ = {.bytes = data_size - data_bytes_, .lost_frames = listed - record_count_};
  return absl::OkStatus();
}

absl::StatusOr<bool> PartWriter::HasAllFrom(uint64_t sequence) const {
  if (sequence >= end_sequence_) return true;
  const uint64_t count = end_sequence_ - sequence;
  if (count > record_count_) {
    return count <= frame_count() && end_sequence_ - record_count_ == header_.earlier_end_sequence;
  }
  RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(index_, record_count_ - count));
  return record && record->sequence == sequence;
}

absl::StatusOr<PartWriter::Cut> PartWriter::CutTornTail(uint64_t kept_from) {
  Cut cut{.bytes = tail_.bytes};
  if (kept_from > end_sequence_) {
    cut.lost_frames = std::min(tail_.lost_frames, kept_from - end_sequence_);
    RDMAD_ASSIGN_OR_RETURN(cut.saved_as, SaveTail(cut.bytes));
  }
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

absl::Status PartWriter::Append(std::span<const Entry> entries,
                                const std::function<absl::Status()>& confirm) {
  absl::Status written = Write(entries, confirm);
  if (!written.ok()) {
    // If even this fails, the tail is torn as by a crash, and a resume cuts it.
    CutBack().IgnoreError();
    return written;
  }
  data_bytes_ = records_.back().end_offset();
  record_count_ += records_.size();
  end_sequence_ = records_.back().sequence + 1;
  return written;
}

absl::Status PartWriter::Write(std::span<const Entry> entries,
                               const std::function<absl::Status()>& confirm) {
  headers_.resize(entries.size());
  records_.clear();
  pieces_.clear();
  uint64_t offset = data_bytes_;
  uint64_t written = offset;
  for (const Entry& entry : entries) {
    RogueHeader& header = headers_[records_.size()];
    IndexRecord& record = records_.emplace_back(entry.record);
    record.offset = offset + sizeof(header);
    record.length = entry.payload.size();
    record.checksum = Checksum(entry.payload);
    record.flags |= IndexRecord::kHasMarkedHeader;
    record.seal = SealOf(record);
    header = RogueHeader::For(record);
    pieces_.push_back({&header, sizeof(header)});
    pieces_.push_back({const_cast<std::byte*>(entry.payload.data()), entry.payload.size()});
    offset = record.end_offset();
    if (offset - written >= kBytesPerCall || &entry == &entries.back()) {
      RDMAD_RETURN_IF_ERROR(data_.Write(std::exchange(written, offset), std::span(pieces_)));
      pieces_.clear();
    }
  }
  RDMAD_RETURN_IF_ERROR(confirm());
  if (sync_) RDMAD_RETURN_IF_ERROR(data_.Sync());
  RDMAD_RETURN_IF_ERROR(
      index_.Write(OffsetOfRecord(record_count_), std::as_writable_bytes(std::span(records_))));
  return sync_ ? index_.Sync() : absl::OkStatus();
}

absl::Status PartWriter::CutBack() {
  RDMAD_RETURN_IF_ERROR(index_.Truncate(OffsetOfRecord(record_count_)));
  return data_.Truncate(data_bytes_);
}

}  // namespace rdmad::recording

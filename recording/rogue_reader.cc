#include "recording/rogue_reader.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad::recording {

absl::StatusOr<std::unique_ptr<RogueReader>> RogueReader::Open(const Path& path, bool read_payloads,
                                                               Findings& findings) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kRead));
  if (const auto header = ReadIndexHeader(data); header.ok() && *header) {
    return absl::InvalidArgumentError(QuotePath(path) + " is an index; leave out the .idx");
  }
  std::unique_ptr<RogueReader> reader(new RogueReader(std::move(data), read_payloads, findings));
  reader->being_recorded_ = reader->data_.LockedByAnother();
  if (Exists(IndexPath(path))) RDMAD_RETURN_IF_ERROR(reader->OpenIndex());
  // After the index, which a recorder writes second: all that it lists is then within this size.
  RDMAD_ASSIGN_OR_RETURN(reader->data_size_, reader->data_.Size());
  return reader;
}

absl::Status RogueReader::OpenIndex() {
  RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(data_.path()), File::Mode::kRead));
  RDMAD_ASSIGN_OR_RETURN(header_, ReadIndexHeader(index));
  RDMAD_ASSIGN_OR_RETURN(index_size_, index.Size());
  if (!header_ && !being_recorded_) {
    findings_.AddDamage(index.path(), 0, "the header of the index is cut short or corrupt");
  }
  // The records have seals of their own.
  if (index_size_ < sizeof(IndexHeader)) return absl::OkStatus();
  layout_ = header_ ? IndexLayout{header_->version} : GuessLayout(index);
  record_count_ = layout_.EntriesIn(index_size_);
  index_ = std::move(index);
  return ReadLayoutText();
}

absl::Status RogueReader::ReadLayoutText() {
  for (uint64_t place = 0; place < record_count_; ++place) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadIndexRecord(*index_, layout_, place));
    if (!record || record->tail.kind != EntryTail::kLayoutText) break;
    const auto text = std::bit_cast<TextRecord>(*record);
    layout_text_.append(text.words.begin(), std::ranges::find(text.words, '\0'));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<RecordedFrame>> RogueReader::Next() {
  while (next_record_ < record_count_) {
    if (Result frame = NextListed(); !frame.ok() || *frame) return frame;
  }
  if (being_recorded_) return std::nullopt;
  if (index_) EndIndex();
  return offset_ < data_size_ ? ReadPlain(data_size_) : std::nullopt;
}

RogueReader::Result RogueReader::NextListed() {
  const uint64_t number = next_record_++;
  RDMAD_ASSIGN_OR_RETURN(const auto record, ReadRecord(number));
  if (record && record->is_frame()) return ReadIndexed(*record);
  if (record) {
    RDMAD_RETURN_IF_ERROR(TakeEvent(*record, number));
    return std::nullopt;
  }
  findings_.AddDamage(index_->path(), layout_.OffsetOf(number),
                      "a record is corrupt, so its frame is unchecked, or its event unknown");
  if (good_record_ < next_record_) RDMAD_RETURN_IF_ERROR(FindNextGoodRecord());
  return offset_ < good_start_ ? ReadPlain(good_start_) : std::nullopt;
}

absl::StatusOr<std::optional<IndexRecord>> RogueReader::ReadRecord(uint64_t number) const {
  RDMAD_ASSIGN_OR_RETURN(auto record, ReadIndexRecord(*index_, layout_, number));
  if (record && record->is_frame() && record->offset - sizeof(RogueHeader) < used_bytes_)
    record.reset();
  return record;
}

absl::Status RogueReader::TakeEvent(const IndexRecord& first, uint64_t place) {
  // The layout, or the rest of one whose start is corrupt.
  if (first.tail.kind != EntryTail::kEvent) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const RecordedEvent found,
                         ReadEvent(*index_, first, place, record_count_));
  next_record_ = found.end;
  findings_.AddEvent(found.event);
  return absl::OkStatus();
}

absl::Status RogueReader::FindNextGoodRecord() {
  good_start_ = data_size_;
  for (good_record_ = next_record_; good_record_ < record_count_; ++good_record_) {
    RDMAD_ASSIGN_OR_RETURN(const auto record, ReadRecord(good_record_));
    if (!record || !record->is_frame()) continue;
    good_start_ = std::min(record->offset - sizeof(RogueHeader), data_size_);
    break;
  }
  return absl::OkStatus();
}

void RogueReader::EndIndex() {
  const uint64_t end = layout_.OffsetOf(record_count_);
  if (offset_ < data_size_) {
    findings_.AddDamage(data_.path(), offset_,
                        "the index ends here, so what follows is unchecked; a recorder that was "
                        "killed leaves this, and --resume mends it");
  } else if (end < index_size_) {
    findings_.AddDamage(index_->path(), end, "the index ends inside a record");
  }
  index_.reset();
}

RogueReader::Result RogueReader::ReadIndexed(const IndexRecord& record) {
  findings_.Follow(record.sequence);
  const uint64_t start = record.offset - sizeof(RogueHeader);
  if (record.end_offset() > data_size_) {
    findings_.AddDamage(data_.path(), start,
                        absl::StrFormat("the file ends at %d, and lacks the frames from %d on",
                                        data_size_, record.sequence));
    findings_.Follow(std::nullopt);
    next_record_ = record_count_;
    index_.reset();
    offset_ = data_size_;
    return std::nullopt;
  }
  used_bytes_ = offset_ = record.end_offset();
  RecordedFrame frame{.indexed = true, .record = record, .header = RogueHeader::For(record)};
  if (const auto image = record.image()) frame.frame_number = image->frame_number;
  if (const auto metadata = record.metadata()) frame.frame_number = metadata->frame_number;
  if (!read_payloads_) return frame;

  RogueHeader header;
  RDMAD_RETURN_IF_ERROR(data_.Read(start, BytesOf(header)));
  RDMAD_RETURN_IF_ERROR(ReadPayload(frame));
  if (Checksum(frame.payload) != record.checksum) {
    findings_.AddDamage(data_.path(), start,
                        absl::StrFormat("frame %d fails its checksum", record.sequence));
    return std::nullopt;
  }
  if (header != frame.header) {
    findings_.AddDamage(data_.path(), start,
                        absl::StrFormat("the header of frame %d is corrupt; its payload is whole",
                                        record.sequence));
  }
  return frame;
}

RogueReader::Result RogueReader::ReadPlain(uint64_t limit) {
  findings_.Follow(std::nullopt);
  const uint64_t start = std::exchange(offset_, data_size_);
  RogueHeader header;
  if (limit - start < sizeof(header)) {
    findings_.AddDamage(data_.path(), start, "the file ends inside a frame's header");
    return std::nullopt;
  }
  RDMAD_RETURN_IF_ERROR(data_.Read(start, BytesOf(header)));
  RecordedFrame frame{.record = {.offset = start + sizeof(header),
                                 .length = header.size - RogueHeader::kCountedBytes,
                                 .channel = header.channel},
                      .header = header};
  if (header.error != 0) frame.record.integrity = static_cast<uint8_t>(Integrity::kDamaged);
  if (header.size < RogueHeader::kCountedBytes || frame.record.end_offset() > limit) {
    findings_.AddDamage(
        data_.path(), start,
        absl::StrFormat("a header gives the size %d with %d bytes left, so the file is cut short, "
                        "corrupt, or no recording",
                        header.size, limit - frame.record.offset));
    return std::nullopt;
  }
  used_bytes_ = offset_ = frame.record.end_offset();
  if (read_payloads_) RDMAD_RETURN_IF_ERROR(ReadPayload(frame));
  return frame;
}

absl::Status RogueReader::ReadPayload(RecordedFrame& frame) {
  payload_.resize(frame.record.length);
  frame.payload = payload_;
  return data_.Read(frame.record.offset, payload_);
}

}  // namespace rdmad::recording

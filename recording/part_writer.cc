#include "recording/part_writer.h"

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace rdmad::recording {
namespace {

// What the checksum has just read is still in the cache when the kernel copies it.
constexpr uint64_t kBytesPerCall = 256 << 10;

struct LastEvents {
  int64_t time_ns = 0;
  uint64_t lost_count = 0;
};

}  // namespace

PartWriter::PartWriter(File data, File index, const IndexHeader& header, bool sync)
    : data_(std::move(data)),
      index_(std::move(index)),
      header_(header),
      sync_(sync),
      end_sequence_(header.earlier_end_sequence) {
  const auto [time_ns, lost_count] = std::bit_cast<LastEvents>(header.earlier_events);
  progress_ = {end_sequence_, time_ns, lost_count};
}

std::array<std::byte, 16> PartWriter::last_events() const {
  return std::bit_cast<std::array<std::byte, 16>>(
      progress_.next_sequence == end_sequence_
          ? LastEvents{progress_.told_time_ns, progress_.told_lost_count}
          : LastEvents());
}

absl::StatusOr<std::unique_ptr<PartWriter>> PartWriter::Create(const Path& path, IndexHeader header,
                                                               std::string_view layout, bool sync) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kCreate));
  absl::Cleanup remove_data = [&] { unlink(path.c_str()); };
  RDMAD_RETURN_IF_ERROR(data.Lock());
  RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(path), File::Mode::kCreate));
  absl::Cleanup remove_index = [&] { unlink(IndexPath(path).c_str()); };
  RDMAD_RETURN_IF_ERROR(WriteIndexHeader(index, header, layout));
  if (sync) {
    RDMAD_RETURN_IF_ERROR(index.Sync());
    RDMAD_RETURN_IF_ERROR(index.SyncFolder());
  }
  std::move(remove_data).Cancel();
  std::move(remove_index).Cancel();
  std::unique_ptr<PartWriter> part(new PartWriter(std::move(data), std::move(index), header, sync));
  part->entry_count_ = EntriesOfLayout(layout);
  return part;
}

absl::Status PartWriter::Append(std::span<const Entry> entries, std::span<const Event> events,
                                const std::function<absl::Status()>& confirm) {
  absl::Status written = Write(entries, events, confirm);
  if (!written.ok()) {
    // If even this fails, the tail is torn as by a crash, and a resume cuts it.
    CutBack().IgnoreError();
    return written;
  }
  entry_count_ += records_.size();
  own_frames_ += entries.size();
  for (const Entry& entry : entries) data_bytes_ += sizeof(RogueHeader) + entry.stored_bytes();
  if (!entries.empty()) progress_.Note({}, end_sequence_ = entries.back().record.sequence + 1);
  for (const Event& event : events) progress_.Note({&event, 1}, event.sequence);
  return written;
}

absl::Status PartWriter::Write(std::span<const Entry> entries, std::span<const Event> events,
                               const std::function<absl::Status()>& confirm) {
  headers_.resize(entries.size());
  records_.clear();
  pieces_.clear();
  uint64_t offset = data_bytes_;
  uint64_t written = offset;
  uint64_t number = own_frames_;
  const auto add_events_up_to = [&](uint64_t sequence) {
    for (; !events.empty() && events.front().sequence <= sequence; events = events.subspan(1)) {
      AppendEvent(events.front(), number, records_);
    }
  };
  for (const Entry& entry : entries) {
    add_events_up_to(entry.record.sequence);
    RogueHeader& header = headers_[number - own_frames_];
    IndexRecord& record = records_.emplace_back(entry.record);
    record.offset = offset + sizeof(header);
    record.length = entry.stored_bytes();
    record.checksum = Checksum(entry.payload);
    if (!entry.image_record.empty()) {
      record.set_image(entry.image_record);
      record.checksum = Crc32(entry.image_record, record.checksum);
    }
    record.flags |= IndexRecord::kHasMarkedHeader;
    record.tail.number = number++;
    record.tail.seal = SealOf(record);
    header = RogueHeader::For(record);
    pieces_.push_back({&header, sizeof(header)});
    pieces_.push_back({const_cast<std::byte*>(entry.payload.data()), entry.payload.size()});
    if (!entry.image_record.empty()) {
      pieces_.push_back(
          {const_cast<std::byte*>(entry.image_record.data()), entry.image_record.size()});
    }
    offset = record.end_offset();
    if (offset - written >= kBytesPerCall || &entry == &entries.back()) {
      RDMAD_RETURN_IF_ERROR(data_.Write(std::exchange(written, offset), std::span(pieces_)));
      pieces_.clear();
    }
  }
  add_events_up_to(UINT64_MAX);
  RDMAD_RETURN_IF_ERROR(confirm());
  if (sync_) RDMAD_RETURN_IF_ERROR(data_.Sync());
  RDMAD_RETURN_IF_ERROR(
      index_.Write(layout().OffsetOf(entry_count_), std::as_writable_bytes(std::span(records_))));
  return sync_ ? index_.Sync() : absl::OkStatus();
}

absl::Status PartWriter::CutBack() {
  RDMAD_RETURN_IF_ERROR(index_.Truncate(layout().OffsetOf(entry_count_)));
  return data_.Truncate(data_bytes_);
}

}  // namespace rdmad::recording

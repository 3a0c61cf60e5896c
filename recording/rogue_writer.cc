#include "recording/rogue_writer.h"

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace rdmad::recording {

RogueWriter::RogueWriter(File data, File index, const IndexHeader& header, Disk& disk)
    : PartWriter(header, disk), files_(new Files{std::move(data), std::move(index)}) {
  files_->data.AllowDirect();
}

absl::StatusOr<std::unique_ptr<RogueWriter>> RogueWriter::Create(const Path& path,
                                                                 IndexHeader header,
                                                                 std::string_view layout,
                                                                 Disk& disk) {
  RDMAD_ASSIGN_OR_RETURN(File data, File::Open(path, File::Mode::kCreate));
  absl::Cleanup remove_data = [&] { unlink(path.c_str()); };
  RDMAD_RETURN_IF_ERROR(data.Lock());
  RDMAD_ASSIGN_OR_RETURN(File index, File::Open(IndexPath(path), File::Mode::kCreate));
  absl::Cleanup remove_index = [&] { unlink(IndexPath(path).c_str()); };
  RDMAD_RETURN_IF_ERROR(WriteIndexHeader(index, header, layout));
  std::move(remove_data).Cancel();
  std::move(remove_index).Cancel();
  std::unique_ptr<RogueWriter> part(
      new RogueWriter(std::move(data), std::move(index), header, disk));
  part->end().entries = EntriesOfLayout(layout);
  part->SyncLater(part->end_sequence());
  return part;
}

Spool::Step RogueWriter::Prepare(std::span<const Entry> entries, std::span<const Event> events,
                                 uint64_t end_sequence) {
  std::vector<IndexRecord> records;
  records.reserve(entries.size());
  uint64_t offset = data_bytes();
  uint64_t number = own_frames();
  const auto add_events_up_to = [&](uint64_t sequence) {
    for (; !events.empty() && events.front().sequence <= sequence; events = events.subspan(1)) {
      AppendEvent(events.front(), number, records);
    }
  };
  const auto spool = [&](std::span<const std::byte> bytes) {
    disk().spool->Write(data(), std::exchange(offset, offset + bytes.size()), bytes);
  };
  for (const Entry& entry : entries) {
    add_events_up_to(entry.record.sequence);
    IndexRecord& record = records.emplace_back(entry.record);
    record.offset = offset + sizeof(RogueHeader);
    record.length = entry.stored_bytes();
    record.flags |= IndexRecord::kHasMarkedHeader;
    RogueHeader header = RogueHeader::For(record);
    spool(BytesOf(header));
    spool(entry.payload);
    record.checksum = Checksum(entry.payload);
    if (!entry.image_record.empty()) {
      spool(entry.image_record);
      record.set_image(entry.image_record);
      record.checksum = Crc32(entry.image_record, record.checksum);
    }
    record.tail.number = number++;
    record.tail.seal = SealOf(record);
  }
  add_events_up_to(UINT64_MAX);
  const uint64_t place = std::exchange(end().entries, end().entries + records.size());
  return [this, place, end_sequence, records = std::move(records)] {
    RDMAD_RETURN_IF_ERROR(
        index().Write(layout().OffsetOf(place), std::as_bytes(std::span(records))));
    SyncLater(end_sequence);
    return absl::OkStatus();
  };
}

void RogueWriter::SyncLater(uint64_t end_sequence) {
  disk().syncer->Add({files_.get(), end_sequence, [files = files_] {
                        RDMAD_RETURN_IF_ERROR(files->data.Sync());
                        RDMAD_RETURN_IF_ERROR(files->index.Sync());
                        return std::exchange(files->has_durable_names, true)
                                   ? absl::OkStatus()
                                   : files->index.SyncFolder();
                      }});
}

absl::Status RogueWriter::CutBack() {
  RDMAD_RETURN_IF_ERROR(index().Truncate(layout().OffsetOf(end().entries)));
  return data().Truncate(data_bytes());
}

}  // namespace rdmad::recording

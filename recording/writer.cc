#include "recording/writer.h"

#include <algorithm>

#include "base/status.h"

namespace rdmad::recording {

namespace {

// Of the `events`, those before this frame.
size_t CountUpTo(const Entry& entry, std::span<const Event> events) {
  return std::ranges::upper_bound(events, entry.record.sequence, {}, &Event::sequence) -
         events.begin();
}

}  // namespace

absl::Status Writer::StartPart(uint32_t number) {
  IndexHeader header{.part = number,
                     .endpoint_id = options_.endpoint_id,
                     .reader_checksum = Checksum(options_.reader)};
  options_.endpoint_name.copy(header.endpoint_name.data(), header.endpoint_name.size());
  if (part_ != nullptr) {
    header.earlier_frames = part_->frame_count();
    header.earlier_end_sequence = part_->end_sequence();
    header.earlier_events = part_->last_events();
  }
  RDMAD_ASSIGN_OR_RETURN(part_, PartWriter::Create(PartPath(options_.path, number), header,
                                                   options_.layout, options_.sync));
  return absl::OkStatus();
}

absl::Status Writer::Append(std::span<const Entry> entries, std::span<const Event> events,
                            const Confirm& confirm) {
  while (!entries.empty() && entries.front().record.sequence < end_sequence()) {
    entries = entries.subspan(1);
  }
  size_t most = PartWriter::kMostFrames;
  while (!entries.empty()) {
    const size_t count = std::min(most, CountFitting(entries, events));
    const size_t among = count == 0 ? 0 : CountUpTo(entries[count - 1], events);
    if (count == 0) {
      RDMAD_RETURN_IF_ERROR(StartPart(part_->header().part + 1));
    } else if (absl::Status written =
                   part_->Append(entries.first(count), events.first(among), confirm);
               written.ok()) {
      entries = entries.subspan(count);
      events = events.subspan(among);
    } else if (absl::IsResourceExhausted(written) && count > 1) {
      // A full disk may have room for some.
      most = count / 2;
    } else {
      return written;
    }
  }
  return events.empty() ? absl::OkStatus() : part_->Append({}, events, absl::OkStatus);
}

size_t Writer::CountFitting(std::span<const Entry> entries, std::span<const Event> events) const {
  const uint64_t part_limit = options_.rotate_bytes.value_or(UINT64_MAX);
  size_t count = 0;
  uint64_t bytes = 0;
  for (; count < std::min(entries.size(), PartWriter::kMostFrames); ++count) {
    bytes += sizeof(RogueHeader) + entries[count].stored_bytes();
    const bool first_in_part = count == 0 && part_->data_bytes() == 0;
    if (!first_in_part && part_->data_bytes() + bytes > part_limit) break;
    if (count > 0 && bytes > PartWriter::kMostBytes) break;
    const size_t most_entries = count + kMostEntriesOfAnEvent * CountUpTo(entries[count], events);
    if (count > 0 && most_entries >= PartWriter::kMostFrames) break;
  }
  return count;
}

}  // namespace rdmad::recording

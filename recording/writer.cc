#include "recording/writer.h"

#include <algorithm>

#include "base/status.h"

namespace rdmad::recording {

namespace {

// Less is written sooner than another thread would wake.
constexpr uint64_t kLeastOverlappedBytes = 512 << 10;

// Of the `events`, those before this frame.
size_t CountUpTo(const Entry& entry, std::span<const Event> events) {
  return std::ranges::upper_bound(events, entry.record.sequence, {}, &Event::sequence) -
         events.begin();
}

}  // namespace

absl::Status Writer::StartPart(uint32_t number) {
  IndexHeader header{.part = number,
                     .endpoint_id = options_.endpoint_id,
                     .earlier_end_sequence = options_.first_sequence,
                     .reader_checksum = Checksum(options_.reader)};
  options_.endpoint_name.copy(header.endpoint_name.data(), header.endpoint_name.size());
  if (part_ != nullptr) {
    header.earlier_frames = part_->frame_count();
    header.earlier_end_sequence = part_->end_sequence();
    header.earlier_events = part_->last_events();
  }
  RDMAD_ASSIGN_OR_RETURN(part_, format_.Create(PathOf(number), header, options_.contents, disk()));
  return absl::OkStatus();
}

absl::Status Writer::Close() {
  absl::Status closed = Flush();
  const absl::Status finished = part_->Close();
  closed.Update(finished);
  if (finished.ok() && options_.rotate_bytes) closed.Update(format_.Join(options_.path));
  return closed;
}

absl::Status Writer::Append(std::span<const Entry> entries, std::span<const Event> events,
                            const Confirm& confirm) {
  while (!entries.empty() && entries.front().record.sequence < end_sequence()) {
    entries = entries.subspan(1);
  }
  RDMAD_RETURN_IF_ERROR(disk().syncer->status());
  size_t most = SIZE_MAX;
  while (!entries.empty()) {
    const size_t count = std::min(most, CountFitting(entries, events));
    if (count == 0) {
      RDMAD_RETURN_IF_ERROR(Flush());
      // Or a kill would leave a part open that no resume comes back to.
      RDMAD_RETURN_IF_ERROR(part_->Close());
      RDMAD_RETURN_IF_ERROR(StartPart(part_->header().part + 1));
      continue;
    }
    const size_t among = CountUpTo(entries[count - 1], events);
    const uint64_t sequence_before = end_sequence();
    const uint64_t bytes_before = part_->data_bytes();
    part_->Append(entries.first(count), events.first(among), confirm);
    const bool overlaps = part_->data_bytes() - bytes_before >= kLeastOverlappedBytes;
    if (absl::Status written = part_->Await(overlaps ? 1 : 0); written.ok()) {
      entries = entries.subspan(count);
      events = events.subspan(among);
    } else if (absl::IsResourceExhausted(written) && count > 1 && !overlaps &&
               end_sequence() == sequence_before) {
      // A full disk may have room for some.
      most = count / 2;
    } else {
      return written;
    }
  }
  if (events.empty()) return absl::OkStatus();
  part_->Append({}, events, absl::OkStatus);
  return Flush();
}

size_t Writer::CountFitting(std::span<const Entry> entries, std::span<const Event> events) const {
  const uint64_t part_limit = options_.rotate_bytes.value_or(UINT64_MAX);
  const PartWriter::Limits limits = part_->limits();
  size_t count = 0;
  uint64_t bytes = 0;
  for (; count < std::min(entries.size(), limits.frames); ++count) {
    bytes += part_->BytesFor(entries[count]);
    const bool first_in_part = count == 0 && part_->own_frames() == 0;
    if (!first_in_part && part_->data_bytes() + bytes > part_limit) break;
    if (count > 0 && bytes > limits.bytes) break;
    const size_t most_entries = count + kMostEntriesOfAnEvent * CountUpTo(entries[count], events);
    if (count > 0 && most_entries >= limits.frames) break;
  }
  return count;
}

}  // namespace rdmad::recording

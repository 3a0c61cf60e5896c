#include "recording/part_writer.h"

#include "base/status.h"

namespace rdmad::recording {
namespace {

struct LastEvents {
  int64_t time_ns = 0;
  uint64_t lost_count = 0;
};

}  // namespace

PartWriter::End PartWriter::End::Of(const IndexHeader& header) {
  const auto [time_ns, lost_count] = std::bit_cast<LastEvents>(header.earlier_events);
  return {.sequence = header.earlier_end_sequence,
          .progress = {header.earlier_end_sequence, time_ns, lost_count}};
}

std::array<std::byte, 16> PartWriter::last_events() const {
  return std::bit_cast<std::array<std::byte, 16>>(
      progress().next_sequence == end_.sequence
          ? LastEvents{progress().told_time_ns, progress().told_lost_count}
          : LastEvents());
}

void PartWriter::Append(std::span<const Entry> entries, std::span<const Event> events,
                        const Sink::Confirm& confirm) {
  const uint64_t sequence = entries.empty() ? end_.sequence : entries.back().record.sequence + 1;
  before_.push_back(end_);
  Spool::Step commit = Prepare(entries, events, sequence);
  if (absl::Status refusal = confirm(); !refusal.ok()) commit = [=] { return refusal; };
  disk_.spool->Then(std::move(commit));
  end_.frames += entries.size();
  for (const Entry& entry : entries) end_.data_bytes += BytesFor(entry);
  end_.progress.Note({}, end_.sequence = sequence);
  for (const Event& event : events) end_.progress.Note({&event, 1}, event.sequence);
}

absl::Status PartWriter::Await(size_t most_left) {
  if (before_.empty()) return absl::OkStatus();
  const Spool::Outcome outcome = disk_.spool->Await(most_left);
  before_.erase(before_.begin(), before_.end() - static_cast<ptrdiff_t>(outcome.steps_left));
  if (outcome.status.ok()) return outcome.status;
  end_ = before_.front();
  before_.clear();
  Undo(outcome.status);
  return outcome.status;
}

absl::StatusOr<bool> PartWriter::HasAllFrom(uint64_t sequence) const {
  // What lies before a first part is an earlier run's.
  if (header_.earlier_frames == 0) sequence = std::max(sequence, header_.earlier_end_sequence);
  if (sequence >= end_.sequence) return true;
  const uint64_t count = end_.sequence - sequence;
  if (count > end_.frames) {
    return count <= frame_count() && end_.sequence - end_.frames == header_.earlier_end_sequence;
  }
  RDMAD_ASSIGN_OR_RETURN(const std::optional<uint64_t> found, SequenceOf(end_.frames - count));
  return found == sequence;
}

}  // namespace rdmad::recording

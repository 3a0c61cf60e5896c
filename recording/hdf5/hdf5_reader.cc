#include "recording/hdf5/hdf5_reader.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad::recording::hdf5 {
namespace {

constexpr uint64_t kLoadedBytes = 64 << 10;

}  // namespace

absl::StatusOr<std::unique_ptr<Hdf5Reader>> Hdf5Reader::Open(const Path& path, bool read_payloads,
                                                             Findings& findings, Patches patches) {
  RDMAD_ASSIGN_OR_RETURN(File file, File::Open(path, File::Mode::kRead));
  std::unique_ptr<Hdf5Reader> self(new Hdf5Reader(std::make_shared<File>(std::move(file)),
                                                  std::move(patches), read_payloads, findings));
  std::error_code error;
  const Path target = std::filesystem::canonical(path, error);
  const bool is_open = IsMarkedOpen(self->store_.file());
  self->being_recorded_ = is_open && Journal::IsLocked(target);
  auto datasets = Datasets::Open(self->store_.OpenToRead(self->being_recorded_), path);
  RDMAD_RETURN_IF_ERROR(self->store_.status());
  if (!datasets.ok() && !self->being_recorded_ && Exists(Journal::PathOf(target))) {
    return absl::Status(datasets.status().code(),
                        absl::StrFormat("%s; its recorder has died, so try `rdmactl mend`",
                                        datasets.status().message()));
  }
  RDMAD_ASSIGN_OR_RETURN(self->datasets_, std::move(datasets));
  self->header_ = self->datasets_->description.header;
  return self;
}

void Hdf5Reader::SkipTo(uint64_t row) {
  next_ = end_loaded_ = std::min(row, datasets_->frame_count());
  if (next_ == 0) return;
  const uint64_t before = datasets_->NumberAt(0, next_ - 1);
  for (next_event_ = datasets_->events->rows(); next_event_ > 0; --next_event_) {
    const std::optional<Event> event = ReadEvent(next_event_ - 1);
    if (event && event->sequence <= before) break;
  }
}

void Hdf5Reader::AddDamage(uint64_t row, std::string what) {
  findings_.AddDamage(store_.file().path(), row, std::move(what), /*is_row=*/true);
}

absl::StatusOr<std::optional<RecordedFrame>> Hdf5Reader::Next() {
  std::optional<RecordedFrame> frame;
  while (!frame && next_ < datasets_->frame_count() && store_.status().ok()) {
    if (next_ < end_loaded_ || LoadRows()) frame = TakeFrame();
  }
  if (!frame) TellEventsUpTo(UINT64_MAX);
  RDMAD_RETURN_IF_ERROR(store_.status());
  return frame;
}

bool Hdf5Reader::LoadRows() {
  const size_t row_bytes = datasets_->schema.row_bytes();
  const uint64_t count =
      std::clamp<uint64_t>(kLoadedBytes / row_bytes, 1, datasets_->frame_count() - next_);
  first_loaded_ = next_;
  end_loaded_ = next_ + count;
  rows_.resize(count * row_bytes);
  size_t start = 0;
  for (const Series& column : datasets_->columns) {
    const size_t bytes = column.shape().row_bytes();
    payload_.resize(count * bytes);
    column.Read(next_, payload_);
    for (uint64_t i = 0; i < count; ++i) {
      std::memcpy(&rows_[i * row_bytes + start], &payload_[i * bytes], bytes);
    }
    start += bytes;
  }
  if (TakeFailure("read", {}).ok()) return true;
  AddDamage(next_, absl::StrFormat("the records of %d frames cannot be read", count));
  findings_.Follow(std::nullopt);
  next_ = end_loaded_;
  return false;
}

std::optional<RecordedFrame> Hdf5Reader::TakeFrame() {
  const Schema& schema = datasets_->schema;
  const uint64_t row = next_++;
  std::optional<Schema::Unpacked> found = schema.Unpack(
      std::span(rows_).subspan((row - first_loaded_) * schema.row_bytes(), schema.row_bytes()),
      image_record_);
  findings_.Follow(found ? std::optional(found->frame.record.sequence) : std::nullopt);
  if (!found) {
    AddDamage(row, "a frame's record is corrupt");
    return std::nullopt;
  }
  IndexRecord& record = found->frame.record;
  record.offset = row;
  TellEventsUpTo(record.sequence);
  if (!read_payloads_) return found->frame;
  if (!ReadPayload(row, *found)) {
    AddDamage(row, absl::StrFormat("frame %d fails its checksum", record.sequence));
    return std::nullopt;
  }
  found->frame.payload = payload_;
  return found->frame;
}

bool Hdf5Reader::ReadPayload(uint64_t row, const Schema::Unpacked& found) {
  const uint64_t length = found.frame.record.frame_length();
  const uint64_t array_bytes = datasets_->schema.array_bytes();
  if (length > array_bytes &&
      (!datasets_->stream || length > datasets_->stream->rows() + array_bytes)) {
    return false;
  }
  payload_.resize(std::max(length, array_bytes));
  if (datasets_->arrays) datasets_->arrays->Read(row, std::span(payload_).first(array_bytes));
  if (length > array_bytes) {
    datasets_->stream->Read(found.offset, std::span(payload_).subspan(array_bytes));
  }
  payload_.resize(length);
  const bool is_whole =
      TakeFailure("read", {}).ok() && Checksum(payload_) == found.frame.record.checksum;
  payload_.insert(payload_.end(), image_record_.begin(), image_record_.end());
  return is_whole;
}

std::optional<Event> Hdf5Reader::ReadEvent(uint64_t row) const {
  Schema::EventRow bytes;
  datasets_->events->Read(row, bytes);
  return TakeFailure("read", {}).ok() ? Schema::Unpack(bytes) : std::nullopt;
}

void Hdf5Reader::TellEventsUpTo(uint64_t sequence) {
  while (event_ || next_event_ < datasets_->events->rows()) {
    if (!event_ && !(event_ = ReadEvent(next_event_++))) {
      AddDamage(next_, "an event is corrupt, so a loss may be unknown");
      continue;
    }
    if (event_->sequence > sequence) return;
    findings_.AddEvent(*std::exchange(event_, std::nullopt));
  }
}

}  // namespace rdmad::recording::hdf5

#include "recording/hdf5/hdf5_writer.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "recording/hdf5/nexus.h"

namespace rdmad::recording::hdf5 {

Hdf5Writer::Hdf5Writer(std::shared_ptr<File> file, std::shared_ptr<Journal> journal,
                       const Description& description, Disk& disk)
    : PartWriter(description.header, disk),
      file_(std::move(file)),
      journal_(std::move(journal)),
      contents_(description.contents) {
  file_->AllowDirect();
}

absl::StatusOr<std::unique_ptr<Hdf5Writer>> Hdf5Writer::Create(const Path& path,
                                                               const Description& description,
                                                               Disk& disk) {
  RDMAD_ASSIGN_OR_RETURN(const Schema schema, Schema::Of(description.contents));
  RDMAD_ASSIGN_OR_RETURN(File made, File::Open(path, File::Mode::kCreate));
  absl::Cleanup remove = [&] { RemoveFile(path).IgnoreError(); };
  const auto file = std::make_shared<File>(std::move(made));
  RDMAD_ASSIGN_OR_RETURN(const auto journal, Journal::Open(path));
  absl::Cleanup remove_journal = [&] { RemoveFile(Journal::PathOf(path)).IgnoreError(); };
  RDMAD_RETURN_IF_ERROR(journal->Begin(0));
  // SWMR mode adds nothing but rows, so all else is made before it.
  Store store(file);
  {
    const Handle empty = store.CreateFile();
    LayOut(empty, description, schema,
           [&](const Series::Shape& shape) { return Series::Create(empty, shape); });
  }
  RDMAD_RETURN_IF_ERROR(TakeFailure("create", path));
  RDMAD_RETURN_IF_ERROR(store.Commit(journal.get()));
  std::unique_ptr<Hdf5Writer> self(new Hdf5Writer(file, journal, description, disk));
  RDMAD_RETURN_IF_ERROR(self->OpenDatasets());
  std::move(remove).Cancel();
  std::move(remove_journal).Cancel();
  self->SyncLater(self->end_sequence());
  return self;
}

absl::Status Hdf5Writer::OpenDatasets() {
  if (contents_.is_compressed) {
    RDMAD_ASSIGN_OR_RETURN(compressor_, Compressor::Start());
  }
  RDMAD_ASSIGN_OR_RETURN(datasets_, Datasets::Open(store_.emplace(file_).OpenToAppend(), path()));
  array_bytes_ = datasets_->schema.array_bytes();
  if (datasets_->arrays) arrays_.emplace(*std::exchange(datasets_->arrays, {}), compressor_.get());
  if (datasets_->stream) stream_.emplace(*std::exchange(datasets_->stream, {}), compressor_.get());
  RDMAD_RETURN_IF_ERROR(store_->Commit(journal_.get(), own_frames()));
  is_open_ = true;
  return absl::OkStatus();
}

void Hdf5Writer::DropDatasets() {
  arrays_.reset();
  stream_.reset();
  datasets_.reset();
  compressor_.reset();
}

Spool::Step Hdf5Writer::Prepare(std::span<const Entry> entries, std::span<const Event> events,
                                uint64_t end_sequence) {
  absl::Status refusal = failure_;
  if (!is_open_) refusal.Update(absl::FailedPreconditionError(QuotePath(path()) + " is closed"));
  for (const Entry& entry : entries) {
    if (stream_ || entry.payload.size() <= array_bytes_) continue;
    refusal.Update(absl::FailedPreconditionError(
        absl::StrFormat("%s has no room for a frame of %d bytes; record to another file",
                        QuotePath(path()), entry.payload.size())));
  }
  if (!refusal.ok()) return [=] { return refusal; };
  WritePayloads(entries);
  // All this is done while the spool writes.
  const std::vector<Series>& columns = datasets_->columns;
  for (size_t column = 1, start = sizeof(uint64_t); column < columns.size(); ++column) {
    WriteColumn(column, start, entries.size());
    start += columns[column].shape().row_bytes();
  }
  WriteEvents(events);
  if (own_frames() == 0 && !entries.empty()) {
    SetTimes(datasets_->file, entries.front().record.time_ns, entries.front().record.time_ns);
  }
  H5Fflush(datasets_->file, H5F_SCOPE_LOCAL);
  // Last, since it tells readers how many frames there are.
  WriteColumn(0, 0, entries.size());
  H5Fflush(datasets_->file, H5F_SCOPE_LOCAL);
  return [this, end_sequence, flushed = TakeFailure("write", path()),
          commit = store_->Seal(journal_.get(), own_frames() + entries.size())] {
    RDMAD_RETURN_IF_ERROR(flushed);
    RDMAD_RETURN_IF_ERROR(commit());
    SyncLater(end_sequence);
    return absl::OkStatus();
  };
}

void Hdf5Writer::WritePayloads(std::span<const Entry> entries) {
  const Schema& schema = datasets_->schema;
  const size_t array_bytes = array_bytes_;
  uint64_t offset = 0;
  for (const Entry& entry : entries)
    offset += std::max(entry.payload.size(), array_bytes) - array_bytes;
  if (stream_) offset = stream_->Begin(stream_->rows(), offset);
  if (arrays_) arrays_->Begin(own_frames(), entries.size());
  rows_.resize(entries.size() * schema.row_bytes());
  store_->set_spool(disk().spool.get());
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::span<const std::byte> payload = entries[i].payload;
    const size_t in_array = std::min(payload.size(), array_bytes);
    if (arrays_) {
      arrays_->Add(payload.first(in_array));
      arrays_->AddZeros(array_bytes - in_array);
    }
    if (stream_) stream_->Add(payload.subspan(in_array));
    schema.Pack(entries[i], offset,
                std::span(rows_).subspan(i * schema.row_bytes(), schema.row_bytes()));
    offset += payload.size() - in_array;
  }
  if (arrays_) arrays_->End();
  if (stream_) stream_->End();
  if (compressor_ != nullptr) compressor_->Drain();
  store_->set_spool(nullptr);
  disk().spool->Flush();
}

void Hdf5Writer::WriteColumn(size_t column, size_t start, size_t count) {
  Series& series = datasets_->columns[column];
  const size_t bytes = series.shape().row_bytes();
  const size_t stride = datasets_->schema.row_bytes();
  column_.resize(count * bytes);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(&column_[i * bytes], &rows_[i * stride + start], bytes);
  }
  series.Resize(own_frames() + count);
  series.Write(own_frames(), column_);
}

void Hdf5Writer::WriteEvents(std::span<const Event> events) {
  std::vector<Schema::EventRow> rows;
  for (const Event& event : events) rows.push_back(Schema::Pack(event));
  Series& series = *datasets_->events;
  const uint64_t first = series.rows();
  series.Resize(first + rows.size());
  series.Write(first, std::as_bytes(std::span(rows)));
}

void Hdf5Writer::SyncLater(uint64_t end_sequence) {
  disk().syncer->Add({file_.get(), end_sequence,
                      [file = file_, journal = journal_] { return journal->Checkpoint(*file); }});
}

absl::Status Hdf5Writer::Finish() {
  if (!std::exchange(is_open_, false)) return absl::OkStatus();
  if (!failure_.ok()) {
    DropDatasets();
    // Only the journal can mend a commit that was begun.
    if (store_->is_torn()) return failure_;
    RDMAD_ASSIGN_OR_RETURN(datasets_, Datasets::Open(store_.emplace(file_).OpenToAppend(), path()));
    RDMAD_RETURN_IF_ERROR(store_->CutUnallocated());
  }
  if (const uint64_t count = datasets_->frame_count(); count > 0) {
    SetTimes(datasets_->file, static_cast<int64_t>(datasets_->NumberAt(1, 0)),
             static_cast<int64_t>(datasets_->NumberAt(1, count - 1)));
  }
  DropDatasets();
  RDMAD_RETURN_IF_ERROR(TakeFailure("close", path()));
  // What is left to write is too small to be torn, and the journal might find the disk full.
  RDMAD_RETURN_IF_ERROR(store_->Commit());
  disk().syncer->Add(
      {file_.get(), end_sequence(),
       [file = file_, journal = std::move(journal_)] { return journal->Retire(*file); },
       /*is_urgent=*/true});
  return absl::OkStatus();
}

}  // namespace rdmad::recording::hdf5

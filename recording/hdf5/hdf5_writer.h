#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "recording/hdf5/chunker.h"
#include "recording/hdf5/hdf5_reader.h"
#include "recording/hdf5/journal.h"
#include "recording/part_writer.h"

namespace rdmad::recording::hdf5 {

// Appends to one HDF5 file in SWMR mode. Each Append is one commit of its Store.
class Hdf5Writer final : public PartWriter {
 public:
  static absl::StatusOr<std::unique_ptr<Hdf5Writer>> Create(const Path& path,
                                                            const Description& description,
                                                            Disk& disk);
  static absl::StatusOr<std::unique_ptr<Hdf5Writer>> Reopen(const Path& path, Disk& disk);
  Hdf5Writer(const Hdf5Writer&) = delete;
  ~Hdf5Writer() override {
    Await().IgnoreError();
    Finish().IgnoreError();
  }

  absl::Status FindEnd(uint64_t /*longest_frame*/) override { return absl::OkStatus(); }
  absl::StatusOr<Cut> CutTornTail(uint64_t kept_from) override;
  absl::Status Close() override { return Finish(); }

  const Contents* contents() const override { return &contents_; }
  uint64_t array_bytes() const override { return array_bytes_; }
  uint64_t BytesFor(const Entry& entry) const override { return entry.payload.size(); }
  const Path& path() const override { return file_->path(); }

 private:
  // A state that a reopened file can be brought to, with all its last frames whole.
  struct Found {
    explicit Found(Patches changes) : patches(std::move(changes)) {}

    Patches patches;
    std::vector<Event> last_events;
    Findings findings{[this](const Event& event) { last_events.push_back(event); }};
    std::unique_ptr<Hdf5Reader> reader;
  };

  Hdf5Writer(std::shared_ptr<File> file, std::shared_ptr<Journal> journal,
             const Description& description, Disk& disk);
  static absl::StatusOr<std::unique_ptr<Found>> Try(const Path& path, const Patches& patches,
                                                    std::optional<uint64_t> durable_frames);
  absl::Status TakeEnd(std::unique_ptr<Found> found);

  absl::Status OpenDatasets();
  // Lets go of them, and of all that is not committed.
  void DropDatasets();
  Spool::Step Prepare(std::span<const Entry> entries, std::span<const Event> events,
                      uint64_t end_sequence) override;
  void Undo(const absl::Status& failure) override { failure_.Update(failure); }
  // Spools the payloads, and packs their rows.
  void WritePayloads(std::span<const Entry> entries);
  void WriteColumn(size_t column, size_t start, size_t count);
  void WriteEvents(std::span<const Event> events);
  void SyncLater(uint64_t end_sequence);
  absl::Status Finish();
  absl::StatusOr<std::optional<uint64_t>> SequenceOf(uint64_t number) const override;

  const std::shared_ptr<File> file_;
  std::shared_ptr<Journal> journal_;
  const Contents contents_;
  // Until CutTornTail.
  std::unique_ptr<Found> found_;

  bool is_open_ = false;
  uint64_t array_bytes_ = 0;
  // Of a write. libhdf5 is then ahead of the file.
  absl::Status failure_;
  std::unique_ptr<Compressor> compressor_;
  std::optional<Store> store_;
  std::unique_ptr<Datasets> datasets_;
  std::optional<Chunker> arrays_;
  std::optional<Chunker> stream_;
  std::vector<std::byte> rows_;
  std::vector<std::byte> column_;
};

}  // namespace rdmad::recording::hdf5

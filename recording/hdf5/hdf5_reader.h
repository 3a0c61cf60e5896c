#pragma once

#include <memory>

#include "recording/hdf5/datasets.h"
#include "recording/hdf5/store.h"
#include "recording/part_reader.h"

namespace rdmad::recording::hdf5 {

// Reads the frames that an HDF5 part has when it is opened, and steps over damage.
class Hdf5Reader final : public PartReader {
 public:
  // As the file would be with `patches`.
  static absl::StatusOr<std::unique_ptr<Hdf5Reader>> Open(const Path& path, bool read_payloads,
                                                          Findings& findings, Patches patches = {});

  const Datasets& datasets() const { return *datasets_; }
  // Before the first Next. It leaves out the events before that frame too.
  void SkipTo(uint64_t row);

  const std::optional<IndexHeader>& header() const override { return header_; }
  Contents contents() const override { return datasets_->description.contents; }
  bool being_recorded() const override { return being_recorded_; }
  bool needs_mending() const override { return !being_recorded_ && IsMarkedOpen(store_.file()); }
  absl::StatusOr<std::optional<RecordedFrame>> Next() override;

 private:
  Hdf5Reader(std::shared_ptr<const File> file, Patches patches, bool read_payloads,
             Findings& findings)
      : store_(std::move(file), std::move(patches)),
        read_payloads_(read_payloads),
        findings_(findings) {}

  void AddDamage(uint64_t row, std::string what);
  // Takes in the rows from `next_` on. Returns false if none of them can be read.
  bool LoadRows();
  std::optional<RecordedFrame> TakeFrame();
  bool ReadPayload(uint64_t row, const Schema::Unpacked& found);
  std::optional<Event> ReadEvent(uint64_t row) const;
  void TellEventsUpTo(uint64_t sequence);

  Store store_;
  const bool read_payloads_;
  Findings& findings_;
  std::unique_ptr<Datasets> datasets_;
  std::optional<IndexHeader> header_;
  bool being_recorded_ = false;

  uint64_t next_ = 0;
  uint64_t first_loaded_ = 0;
  uint64_t end_loaded_ = 0;
  std::vector<std::byte> rows_;
  uint64_t next_event_ = 0;
  std::optional<Event> event_;
  std::vector<std::byte> image_record_;
  std::vector<std::byte> payload_;
};

}  // namespace rdmad::recording::hdf5

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "recording/part_format.h"

namespace rdmad::recording {

// Writes the frames of one endpoint, each once and in order, across parts and across crashes.
class Writer final : public Sink {
 public:
  enum class IfExists { kRefuse, kResume, kOverwrite };

  struct Options {
    Path path;
    std::string endpoint_name;
    uint64_t endpoint_id = 0;
    // A resumed recording keeps its own.
    Contents contents;
    // Empty for an unnamed one.
    std::string reader;
    // The endpoint's named readers, and the first frame that each has kept.
    std::map<std::string, uint64_t> kept_from;
    // The frames below this are an earlier run's.
    uint64_t first_sequence = 0;
    IfExists if_exists = IfExists::kRefuse;
    // No part's frames grow past this, unless it has a single one.
    std::optional<uint64_t> rotate_bytes;
  };

  // A refusal changes no file.
  static absl::StatusOr<std::unique_ptr<Writer>> Open(const PartFormat& format, Options options,
                                                      Disk& disk);
  // Finishes a recording whose recorder has died, as a resume with no more frames would.
  static absl::StatusOr<PartWriter::Cut> Mend(const PartFormat& format, const Path& path,
                                              Disk& disk);

  // Skips the frames that the recording has.
  absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                      const Confirm& confirm) override;
  absl::Status Flush() override { return part_->Await(); }
  absl::Status Close() override;
  // Removes a recording that is closed, and on the disk.
  absl::Status Discard() const { return RemoveExisting(); }

  uint64_t array_bytes() const override { return part_->array_bytes(); }
  const Path& current_path() const override { return part_->path(); }
  uint64_t frame_count() const override { return part_->frame_count(); }
  uint64_t end_sequence() const override { return part_->end_sequence(); }
  uint64_t written_sequence() const override { return part_->written_sequence(); }
  // Where a reader is to go on.
  const Progress& progress() const { return part_->progress(); }
  // Of a torn tail, by Open.
  const PartWriter::Cut& cut() const { return cut_; }

 private:
  Writer(const PartFormat& format, Options options, Disk& disk)
      : Sink(disk), format_(format), options_(std::move(options)) {}

  Path PathOf(uint32_t part) const { return format_.PathOf(options_.path, part); }
  // The user has named FILE, and FILE.2024 may be something else.
  bool IsOwnPart(uint32_t number) const;
  // The data files that stand where this recording goes, by part.
  std::set<uint32_t> ExistingParts() const;
  absl::Status RemovePart(uint32_t number) const;
  absl::Status RemoveExisting() const;
  absl::Status CheckIsRotatedAlike() const;
  // With `checks`, it must be of this endpoint and reader.
  absl::Status Resume(bool checks);
  // A part is synced while the next is written, so a crash can leave several unfinished.
  absl::Status FinishEarlier(uint32_t number);
  absl::Status CheckBelongs(const PartWriter& part, uint32_t number) const;
  absl::Status CheckReader(const PartWriter& part) const;
  uint64_t KeptFrom() const;
  absl::Status StartPart(uint32_t number);
  // How many of `entries` the next write can take. 0 calls for a new part.
  size_t CountFitting(std::span<const Entry> entries, std::span<const Event> events) const;

  const PartFormat& format_;
  Options options_;
  std::unique_ptr<PartWriter> part_;
  PartWriter::Cut cut_;
};

}  // namespace rdmad::recording

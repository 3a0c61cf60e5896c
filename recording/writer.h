#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "recording/part_writer.h"

namespace rdmad::recording {

// Writes the frames of one endpoint, each once and in order, across parts and across crashes.
class Writer final : public Sink {
 public:
  enum class IfExists { kRefuse, kResume, kOverwrite };

  struct Options {
    Path path;
    std::string endpoint_name;
    uint64_t endpoint_id = 0;
    // With an image's record.
    uint64_t longest_frame = 0;
    // The API's Layout as JSON, or empty.
    std::string layout;
    // Empty for an unnamed one.
    std::string reader;
    // The endpoint's named readers, and the first frame that each has kept.
    std::map<std::string, uint64_t> kept_from;
    IfExists if_exists = IfExists::kRefuse;
    // No data file grows past this, unless it has a single frame.
    std::optional<uint64_t> rotate_bytes;
    // Makes Append wait for the disk.
    bool sync = false;
  };

  // A refusal changes no file.
  static absl::StatusOr<std::unique_ptr<Writer>> Open(Options options);

  // Skips the frames that the recording has.
  absl::Status Append(std::span<const Entry> entries, std::span<const Event> events,
                      const Confirm& confirm) override;

  const Path& current_path() const override { return part_->path(); }
  uint64_t frame_count() const override { return part_->frame_count(); }
  uint64_t end_sequence() const override { return part_->end_sequence(); }
  // Where a reader is to go on.
  const Progress& progress() const { return part_->progress(); }
  // Of a torn tail, by Open.
  const PartWriter::Cut& cut() const { return cut_; }

 private:
  explicit Writer(Options options) : options_(std::move(options)) {}

  // The data files that stand where this recording goes, by part.
  std::set<uint32_t> ExistingParts() const;
  absl::Status RemoveExisting() const;
  absl::Status Resume();
  absl::Status CheckBelongs(const PartWriter& part, uint32_t number) const;
  absl::Status CheckReader(const PartWriter& part) const;
  uint64_t KeptFrom() const;
  absl::Status StartPart(uint32_t number);
  // How many of `entries` the next write can take. 0 calls for a new part.
  size_t CountFitting(std::span<const Entry> entries, std::span<const Event> events) const;

  const Options options_;
  std::unique_ptr<PartWriter> part_;
  PartWriter::Cut cut_;
};

}  // namespace rdmad::recording

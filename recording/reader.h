#pragma once

#include <memory>
#include <optional>
#include <set>

#include "recording/part_format.h"

namespace rdmad::recording {

// Reads a recording, or a plain Rogue file, from its first part to its last.
class Reader {
 public:
  // If there is no file `path`, or that only joins them, reads its parts. See PartReader for the
  // rest.
  static absl::StatusOr<std::unique_ptr<Reader>> Open(const PartFormat& format, const Path& path,
                                                      bool read_payloads,
                                                      Findings::OnEvent on_event = nullptr);

  absl::StatusOr<std::optional<RecordedFrame>> Next();

  const PartFormat& format() const { return format_; }
  // All of these tell of what has been read so far.
  const Findings& findings() const { return findings_; }
  // Of the first part that has one.
  const std::optional<IndexHeader>& header() const { return header_; }
  size_t part_count() const { return part_count_; }
  const PartReader& part() const { return *part_; }

 private:
  Reader(const PartFormat& format, Path path, bool read_payloads, Findings::OnEvent on_event)
      : format_(format),
        path_(std::move(path)),
        read_payloads_(read_payloads),
        findings_(std::move(on_event)) {}
  absl::Status FindParts();
  absl::Status OpenNextPart();

  const PartFormat& format_;
  Path path_;
  const bool read_payloads_;
  std::set<uint32_t> parts_left_;
  uint32_t number_ = 0;
  size_t part_count_ = 0;
  Findings findings_;
  std::optional<IndexHeader> header_;
  std::unique_ptr<PartReader> part_;
};

}  // namespace rdmad::recording

#pragma once

#include <optional>
#include <span>

#include "recording/contents.h"
#include "recording/findings.h"
#include "recording/sink.h"

namespace rdmad::recording {

struct RecordedFrame {
  // As a sink takes it, if its payload was read.
  Entry AsEntry() const {
    const size_t length = std::min<size_t>(record.frame_length(), payload.size());
    return {.record = record,
            .payload = payload.first(length),
            .image_record = payload.subspan(length),
            .frame_number = frame_number};
  }

  // Without an index record, only the offset, length and channel are known, and that a frame with
  // an error is damaged.
  bool indexed = false;
  IndexRecord record;
  // As it was written.
  RogueHeader header;
  // With an image's record at its end. Valid until the next frame is read.
  std::span<const std::byte> payload;
  std::optional<uint64_t> frame_number;
};

// Reads the whole frames of one part of a recording.
class PartReader {
 public:
  virtual ~PartReader() = default;

  // Nothing if it is missing or damaged.
  virtual const std::optional<IndexHeader>& header() const = 0;
  virtual Contents contents() const = 0;
  virtual bool being_recorded() const = 0;
  // Whether other programs would refuse it, since its recorder has died.
  virtual bool needs_mending() const { return false; }

  // Nothing at the end. Only a failing disk is an error; damage goes into the findings.
  virtual absl::StatusOr<std::optional<RecordedFrame>> Next() = 0;
};

}  // namespace rdmad::recording

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "recording/findings.h"
#include "recording/index.h"

namespace rdmad::recording {

struct RecordedFrame {
  // Without an index record, only the offset, length and channel are known, and that a frame with
  // an error is damaged.
  bool indexed = false;
  IndexRecord record;
  // As it was written.
  RogueHeader header;
  // Valid until the next frame is read.
  std::span<const std::byte> payload;
};

// Reads the whole frames of one data file. With an index it steps over damage; without, it has to
// stop at the first header that makes no sense.
class PartReader {
 public:
  // Without `read_payloads`, they are neither given nor checked.
  static absl::StatusOr<std::unique_ptr<PartReader>> Open(const Path& path, bool read_payloads,
                                                          Findings& findings);

  // Nothing if the index is missing, or its header is damaged.
  const std::optional<IndexHeader>& header() const { return header_; }
  bool being_recorded() const { return being_recorded_; }

  // Nothing at the end. Only a failing disk is an error; damage goes into the findings.
  absl::StatusOr<std::optional<RecordedFrame>> Next();

 private:
  using Result = absl::StatusOr<std::optional<RecordedFrame>>;

  PartReader(File data, bool read_payloads, Findings& findings)
      : data_(std::move(data)), read_payloads_(read_payloads), findings_(findings) {}

  absl::Status OpenIndex();
  // These give nothing for a frame that is not whole.
  Result NextListed();
  Result ReadIndexed(const IndexRecord& record);
  // The frame must end by `limit`.
  Result ReadPlain(uint64_t limit);
  // Nothing if it is corrupt, or lists bytes that an earlier frame has.
  absl::StatusOr<std::optional<IndexRecord>> ReadRecord(uint64_t number) const;
  absl::Status TakeEvent(const IndexRecord& first, uint64_t place);
  absl::Status FindNextGoodRecord();
  absl::Status ReadPayload(RecordedFrame& frame);
  void EndIndex();

  const File data_;
  const bool read_payloads_;
  Findings& findings_;
  std::optional<File> index_;
  std::optional<IndexHeader> header_;
  IndexLayout layout_;
  bool being_recorded_ = false;

  uint64_t data_size_ = 0;
  uint64_t index_size_ = 0;
  uint64_t record_count_ = 0;
  uint64_t next_record_ = 0;
  // Of the next frame's header.
  uint64_t offset_ = 0;
  // The same, but it stays when damage makes the reader lose its place.
  uint64_t used_bytes_ = 0;
  // Looking ahead from a corrupt record: the next good one, and where its frame starts.
  uint64_t good_record_ = 0;
  uint64_t good_start_ = 0;
  std::vector<std::byte> payload_;
};

}  // namespace rdmad::recording

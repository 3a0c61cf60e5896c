#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "recording/part_reader.h"

namespace rdmad::recording {

// Reads the whole frames of one data file. With an index it steps over damage; without, it has to
// stop at the first header that makes no sense.
class RogueReader final : public PartReader {
 public:
  static absl::StatusOr<std::unique_ptr<RogueReader>> Open(const Path& path, bool read_payloads,
                                                           Findings& findings);

  const std::optional<IndexHeader>& header() const override { return header_; }
  Contents contents() const override { return Contents{.layout = layout_text_}; }
  bool being_recorded() const override { return being_recorded_; }
  absl::StatusOr<std::optional<RecordedFrame>> Next() override;

 private:
  using Result = absl::StatusOr<std::optional<RecordedFrame>>;

  RogueReader(File data, bool read_payloads, Findings& findings)
      : data_(std::move(data)), read_payloads_(read_payloads), findings_(findings) {}

  absl::Status OpenIndex();
  absl::Status ReadLayoutText();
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
  std::string layout_text_;
};

}  // namespace rdmad::recording

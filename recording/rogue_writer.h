#pragma once

#include <memory>
#include <vector>

#include "recording/part_writer.h"

namespace rdmad::recording {

// Appends to one data file and its index. The payloads go first and the records after, so a frame
// is in the recording exactly when its record is whole.
class RogueWriter final : public PartWriter {
 public:
  static absl::StatusOr<std::unique_ptr<RogueWriter>> Create(const Path& path, IndexHeader header,
                                                             std::string_view layout, Disk& disk);
  static absl::StatusOr<std::unique_ptr<RogueWriter>> Reopen(const Path& path, Disk& disk);
  RogueWriter(const RogueWriter&) = delete;
  ~RogueWriter() override { Await().IgnoreError(); }

  absl::Status FindEnd(uint64_t longest_frame) override;
  // An index of format 1 becomes one of the present format.
  absl::StatusOr<Cut> CutTornTail(uint64_t kept_from) override;
  absl::Status Close() override { return absl::OkStatus(); }

  Limits limits() const override { return {kMostFrames, kMostBytes}; }
  uint64_t BytesFor(const Entry& entry) const override {
    return sizeof(RogueHeader) + entry.stored_bytes();
  }
  const Path& path() const override { return data().path(); }

 private:
  // These bound the torn tail that a crash can leave.
  static constexpr size_t kMostFrames = 512;
  static constexpr uint64_t kMostBytes = 8 << 20;

  // The syncer shares them.
  struct Files {
    File data;
    File index;
    bool has_durable_names = false;
  };

  RogueWriter(File data, File index, const IndexHeader& header, Disk& disk);

  const File& data() const { return files_->data; }
  const File& index() const { return files_->index; }
  IndexLayout layout() const { return {header().version}; }
  Spool::Step Prepare(std::span<const Entry> entries, std::span<const Event> events,
                      uint64_t end_sequence) override;
  // If even this fails, the tail is torn as by a crash, and a resume cuts it.
  void Undo(const absl::Status& /*failure*/) override { CutBack().IgnoreError(); }
  void SyncLater(uint64_t end_sequence);
  absl::StatusOr<std::optional<uint64_t>> SequenceOf(uint64_t number) const override;
  absl::StatusOr<bool> IsWhole(const IndexRecord& record, uint64_t data_size) const;
  // Copies it to a file of its own if it starts with a whole frame.
  absl::StatusOr<std::optional<Path>> SaveTail(uint64_t bytes) const;
  absl::Status KeepLastEvents(uint64_t listed);
  absl::Status UpgradeIndex();
  // Takes both files back to what is counted.
  absl::Status CutBack();

  const std::shared_ptr<Files> files_;
  Cut tail_;
};

}  // namespace rdmad::recording

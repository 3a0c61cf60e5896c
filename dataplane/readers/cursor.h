#pragma once

#include <memory>
#include <string>

#include "dataplane/reader.h"
#include "dataplane/readers/reader_ledger.h"

namespace rdmad {

// A Reader's position in the frame log, and the making of its batches. Reader describes the
// methods.
class Reader::Cursor {
 public:
  Cursor(std::shared_ptr<ReaderLedger> ledger, Options options);
  Cursor(const Cursor&) = delete;
  ~Cursor();

  const std::string& name() const { return name_; }
  bool lossless() const { return options_.lossless; }
  uint64_t first_sequence() const { return first_sequence_; }
  bool is_new() const { return is_new_; }
  const FrameLog& log() const { return log_; }

  absl::StatusOr<Batch> Read();
  void ReleaseBefore(uint64_t sequence);
  bool holds_frames() const;
  void ReportOverwritten(uint64_t count);
  bool PrepareToWait(uint64_t frames);
  std::optional<absl::Status> ending() const;

 private:
  // All of these need the ledger's lock.
  ReaderAccount* account() const { return attachment_.account; }
  void Skip(uint64_t sequence, Batch& batch);
  // Returns false if it ended at a frame that the worker had retired.
  bool Fill(Batch& batch);
  // For the frame at next_, which is added only if it is whole or this reader must have it.
  enum class Appended { kYes, kRetired, kPageReused };
  Appended Append(Frame frame, Batch& batch);
  // Copies the page if that is asked for, and says what has become of it.
  PageState TakePage(Frame& frame, const FrameMetadata& metadata, Batch& batch);
  void Settle(uint64_t sequence);
  void CountOverwritten();

  const std::shared_ptr<ReaderLedger> ledger_;
  FrameLog& log_;
  Options options_;
  std::string name_;
  uint64_t first_sequence_ = 0;
  bool is_new_ = false;

  ReaderAttachment attachment_;
  uint64_t next_ = 0;
  // Whether a page has been overwritten before it was copied.
  bool lapped_ = false;
  // Frames that were reported as overwritten, and have yet to be released.
  uint64_t overwritten_ = 0;
};

}  // namespace rdmad

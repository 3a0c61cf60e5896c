#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/frame_log.h"

namespace rdmad {

// Follows a frame log from its end, and never slows the writer. When it falls behind it skips ahead
// and counts exactly what it missed. It never returns a torn frame. For one thread at a time.
class LossyReader {
 public:
  struct Options {
    bool copy_payloads = false;
    std::bitset<Frame::kChannelCount> channels = std::bitset<Frame::kChannelCount>().set();
    size_t max_batch_frames = 1024;
    // A batch always has room for one frame, however large.
    size_t max_batch_bytes = 1 << 20;
  };

  struct Copy {
    uint64_t sequence = 0;
    Frame frame;
    std::string payload;
  };

  struct Batch {
    bool empty() const { return missed == 0 && frames.empty(); }

    // Frames of any channel that were skipped just before these.
    uint64_t missed = 0;
    std::vector<Copy> frames;
  };

  LossyReader(std::shared_ptr<FrameLog> log, const Options& options)
      : log_(std::move(log)), options_(options), next_(log_->end()) {}

  // Never waits. The batch may be empty even if there is more to read.
  Batch Read();

  // If fewer than `frames` are there to read, returns true, and the log's readers will be woken
  // when they are, or sooner.
  bool PrepareToWait(uint64_t frames = 1);

  // Whether the log is closed and read to its end.
  bool finished() const { return log_->closed() && next_ == log_->end(); }

 private:
  // Both return nothing if the worker retired the frame before they were done.
  std::optional<Frame> CopyDescriptor(uint64_t sequence) const;
  std::optional<std::string> CopyPayload(uint64_t sequence, const Frame& frame) const;
  bool StillValid(uint64_t sequence) const;
  // Returns false if it ended at a retired frame.
  bool Fill(Batch& batch);

  const std::shared_ptr<FrameLog> log_;
  const Options options_;
  uint64_t next_;
};

}  // namespace rdmad

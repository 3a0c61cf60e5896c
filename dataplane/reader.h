#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <span>

#include "absl/status/statusor.h"
#include "dataplane/base/frame.h"
#include "dataplane/base/page_table.h"
#include "dataplane/base/udp_address.h"

namespace rdmad {

class FrameLog;
class ReaderLedger;
struct ReaderAccount;

// One attachment to a frame log. A new reader starts at the end of the log, and a named one that
// exists at its first unreleased frame. Thread-safe, and no method waits for frames.
class Reader {
 public:
  struct Options {
    // Makes it lossless and named, and throws out whoever is attached under this name.
    std::string name;
    bool lossless = false;
    // For the stats.
    std::string client;
    // Without copies, a lossy reader that looks at a slot must ask StillHolds afterwards.
    bool copy_payloads = false;
    // A lossless reader's other frames are released for it.
    std::bitset<Frame::kChannelCount> channels = std::bitset<Frame::kChannelCount>().set();
    // At least one, and no more than the slots hold.
    size_t max_batch_frames = 1024;
    // A batch always has room for one frame, however large.
    size_t max_batch_bytes = 1 << 20;
  };

  struct Delivery {
    uint64_t sequence = 0;
    Frame frame;
  };

  struct Batch {
    bool empty() const { return missed == 0 && frames.empty(); }

    // Frames of any channel that were skipped just before these.
    uint64_t missed = 0;
    // All of one kind.
    std::vector<Delivery> frames;
    // One for each frame, if they are pages that have it.
    std::vector<FrameMetadata> metadata;
    // One for each frame, if they are datagrams.
    std::vector<UdpAddress> sources;
    // With copy_payloads, one after the other. A lossy reader misses a frame rather than get it
    // torn, and a lossless one gets an overwritten page with a length of 0.
    std::string payloads;
    // Where the next batch starts.
    uint64_t end_sequence = 0;
  };

  Reader(std::shared_ptr<ReaderLedger> ledger, Options options);
  Reader(const Reader&) = delete;
  // Releases all that it holds, unless it is named.
  ~Reader();

  const std::string& name() const { return name_; }
  bool lossless() const { return options_.lossless; }
  uint64_t first_sequence() const { return first_sequence_; }
  // Whether it is a named reader that did not exist before.
  bool is_new() const { return is_new_; }
  // For the daemon. FrameLog is not part of the library's interface.
  const FrameLog& log() const { return log_; }

  // In place. A lossless reader's slots stay as they are until it releases them.
  std::span<const std::byte> PayloadOf(const Frame& frame) const;
  // Whether the bytes of this frame that were read before the call are whole.
  bool StillHolds(const Delivery& delivery) const;

  // The batch may be empty even if there is more to read. Fails once the reader is thrown out.
  absl::StatusOr<Batch> Read();

  // Lets go of every frame below `sequence`. Saying so twice is harmless. A number past the frames
  // that Read has given releases nothing, and is counted.
  void ReleaseBefore(uint64_t sequence);
  bool holds_frames() const;

  // `count` more of the frames that Read has given were gone when the caller looked.
  void ReportOverwritten(uint64_t count);

  // If fewer than `frames` are there to read, returns true, and the log's readers will be woken
  // when they are, or sooner.
  bool PrepareToWait(uint64_t frames = 1);

  // Once the log has ended and Read has given all of it: why it ended, which is OK for a stop.
  std::optional<absl::Status> ending() const;

 private:
  friend class ReaderLedger;

  // All of these need the ledger's lock.
  void Evict(absl::Status why);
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

  // Null once it is thrown out.
  ReaderAccount* account_ = nullptr;
  absl::Status evicted_;
  uint64_t next_ = 0;
  // Whether a page has been overwritten before it was copied.
  bool lapped_ = false;
  // Frames that were reported as overwritten, and have yet to be released.
  uint64_t overwritten_ = 0;
};

}  // namespace rdmad

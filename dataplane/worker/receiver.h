#pragma once

#include "base/counter.h"
#include "dataplane/endpoint.h"
#include "dataplane/engines/engine.h"
#include "dataplane/framing/frame_log.h"
#include "dataplane/worker/work_id.h"

namespace rdmad {

// Makes frames of what a queue pair receives, and publishes them. For the worker alone, but for the
// last two getters.
class Receiver {
 public:
  virtual ~Receiver() = default;

  // Takes the receives that succeeded from the front of `completions`, and returns the rest.
  virtual std::span<const Completion> Complete(std::span<const Completion> completions,
                                               int64_t time_ns) = 0;
  virtual void CompleteWithoutFrame() = 0;
  virtual void NoteLoss(const Loss& loss) = 0;
  virtual absl::Status Refill(QueuePair& queue_pair, WorkTag tag) = 0;
  // Whether held frames have kept the last Refill from filling the queue.
  virtual bool is_short() const = 0;
  virtual uint64_t outstanding() const = 0;
  // The longest message that a receive takes.
  virtual uint32_t receive_bytes() const = 0;

  // Every Worker::kTickInterval, for as long as it needs that.
  virtual void Tick() {}
  virtual bool needs_ticks() const { return false; }
  // After a drain: makes frames of all that it still has.
  virtual void Finish() {}
  // Forgets the receives that were posted.
  virtual void Restart() { expects_peer_ = false; }

  // Readers are told of the connection by AnnouncePeer, or before its first frame.
  virtual void ExpectPeer(const Gid& /*peer*/) { expects_peer_ = true; }
  void AnnouncePeer() {
    if (expects_peer_) [[unlikely]] {
      expects_peer_ = false;
      log_.announcer().Connected(received_);
    }
  }
  // See EventWriter for `all_events`.
  void Publish(bool all_events = false);
  FrameLog& log() const { return log_; }
  uint64_t next_sequence() const { return received_; }

  uint64_t byte_count() const { return byte_count_.value(); }
  // By the host's clock, and 0 for never.
  int64_t last_frame_ns() const { return last_frame_ns_; }

 protected:
  Receiver(FrameLog& log, FrameCallbacks callbacks)
      : log_(log), received_(log.end()), callbacks_(std::move(callbacks)) {}

  static bool IsReceived(const Completion& completion) {
    return completion.status == CompletionStatus::kSuccess && !WorkTag::IsSend(completion.id);
  }
  // So many more are in the log.
  void AddFrames(uint64_t count, uint64_t bytes, int64_t time_ns) {
    received_ += count;
    unpublished_bytes_ += bytes;
    batch_time_ns_ = time_ns;
  }

 private:
  FrameLog& log_;
  uint64_t received_;
  const FrameCallbacks callbacks_;
  bool expects_peer_ = false;
  uint64_t unpublished_bytes_ = 0;
  Counter byte_count_;
  int64_t batch_time_ns_ = 0;
  std::atomic<int64_t> last_frame_ns_ = 0;
};

}  // namespace rdmad

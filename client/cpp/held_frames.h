#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/clock.h"
#include "client/cpp/batch_source.h"
#include "client/cpp/frame_handle.h"

namespace rdmad {

// Turns releases in any order into the cumulative ones that the daemon takes, and
// sends few of them. A subscription and its frames share it, so the stream and the mapping last as
// long as any of them. Thread-safe.
class HeldFrames {
 public:
  HeldFrames(std::unique_ptr<BatchSource> source, bool is_named, bool is_member)
      : source_(std::move(source)), is_named_(is_named), is_member_(is_member) {}
  ~HeldFrames() { Close().IgnoreError(); }

  BatchSource& source() const { return *source_; }

  bool is_named() const { return is_named_; }
  // Whether a frame was overwritten while it was used in place.
  bool overtaken() const { return overtaken_; }
  void set_overtaken(bool overtaken) { overtaken_ = overtaken; }

  // Holds one batch. Returns the ticket of its first frame; the others count up from there.
  uint64_t Hold(std::span<const ring::Row> rows);
  void Release(uint64_t ticket);
  // For a frame that nobody has looked at, which a program that is leaving must not use up.
  void ReleaseAtNextRead(uint64_t ticket);
  // At each read.
  void ReleasePassedOver();
  bool empty();

  // Keeps a frame that an exception has left unhandled. Its handle no longer refers to this.
  void Abandon(FrameHandle frame);
  bool has_abandoned() const { return has_abandoned_; }
  std::vector<FrameHandle> TakeAbandoned();

  // While the reader waits for frames, the sender may be waiting for it, so no release is put off.
  void SetWaiting(bool waiting);
  absl::Status Close();

 private:
  struct Entry {
    uint64_t sequence = 0;
    bool ends_batch = false;
    bool released = false;
  };

  void Release(std::span<const uint64_t> tickets, std::unique_lock<std::mutex> lock);
  void Flush(std::unique_lock<std::mutex> lock);

  const std::unique_ptr<BatchSource> source_;
  const bool is_named_;
  const bool is_member_;
  std::atomic<bool> overtaken_ = false;
  std::atomic<bool> has_abandoned_ = false;
  std::atomic<bool> has_passed_over_ = false;

  std::mutex mutex_;
  std::vector<FrameHandle> abandoned_;
  std::vector<uint64_t> passed_over_;
  // From the first frame that is not released.
  std::deque<Entry> entries_;
  uint64_t first_ticket_ = 0;
  uint64_t released_before_ = 0;
  uint64_t told_before_ = 0;
  Clock::time_point tell_by_;
  bool waiting_ = false;
};

}  // namespace rdmad

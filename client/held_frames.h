#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "client/shared_slots.h"
#include "client/subscribe_call.h"
#include "dataplane/base/clock.h"

namespace rdmad {

// Turns releases in any order into the cumulative ones that the daemon takes, and sends few of
// them. A subscription and its frames share it, so the stream and the mapping last as long as any
// of them. Thread-safe.
class HeldFrames {
 public:
  HeldFrames(std::unique_ptr<SubscribeCall> call, std::unique_ptr<SharedSlots> slots)
      : call_(std::move(call)), slots_(std::move(slots)) {}
  ~HeldFrames() { Close().IgnoreError(); }

  SubscribeCall& call() const { return *call_; }
  // Null unless payloads come by shared memory.
  const SharedSlots* slots() const { return slots_.get(); }

  // Holds one batch. Returns the ticket of its first frame; the others count up from there.
  uint64_t Hold(std::span<const uint64_t> sequences);
  void Release(uint64_t ticket);
  bool empty();

  // While the reader waits for frames, the sender may be waiting for it, so no release is put off.
  void SetWaiting(bool waiting);
  absl::Status Close();

 private:
  struct Entry {
    uint64_t sequence = 0;
    bool ends_batch = false;
    bool released = false;
  };

  void Flush(std::unique_lock<std::mutex> lock);

  const std::unique_ptr<SubscribeCall> call_;
  const std::unique_ptr<SharedSlots> slots_;

  std::mutex mutex_;
  // From the first frame that is not released.
  std::deque<Entry> entries_;
  uint64_t first_ticket_ = 0;
  uint64_t released_before_ = 0;
  uint64_t told_before_ = 0;
  Clock::time_point tell_by_;
  bool waiting_ = false;
};

}  // namespace rdmad

#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "dataplane/engines/engine.h"
#include "dataplane/engines/verbs/device_clock.h"
#include "dataplane/engines/verbs/handles.h"

namespace rdmad::verbs {

// The completion queues (CQs) that one worker polls on one device, all on one completion channel.
// Queue pairs share them, each reserving its depths. When none has room, one twice as large is
// opened, so that few need polling; that is safer than resizing a CQ in use.
class CompletionQueues {
 public:
  // Room in one CQ, given back on destruction.
  class Reservation {
   public:
    Reservation(CompletionQueues& owner, ibv_cq* queue, uint32_t entries)
        : owner_(owner), queue_(queue), entries_(entries) {}
    Reservation(const Reservation&) = delete;
    ~Reservation() { owner_.Release(queue_, entries_); }

    ibv_cq* queue() const { return queue_; }

   private:
    CompletionQueues& owner_;
    ibv_cq* const queue_;
    const uint32_t entries_;
  };

  static absl::StatusOr<std::unique_ptr<CompletionQueues>> Create(
      ibv_context* context, uint32_t max_entries, const std::optional<DeviceClock>& clock,
      WorkerContext& worker);

  // A control method, and thread-safe. `timed` needs a clock.
  absl::StatusOr<std::unique_ptr<Reservation>> Reserve(uint32_t entries, bool timed);

  // Data methods, as in CompletionSource.
  size_t Poll(std::span<Completion> out);
  void Arm();
  CompletionSource::Sleep NextSleep() const;
  void Wake();

 private:
  struct Queue {
    CompletionQueueHandle handle;
    uint32_t capacity = 0;
    uint32_t reserved = 0;
    bool timed = false;
  };

  struct Polled {
    ibv_cq* queue = nullptr;
    bool timed = false;
  };

  CompletionQueues(ChannelHandle channel, uint32_t max_entries,
                   const std::optional<DeviceClock>& clock, WorkerContext& worker)
      : channel_(std::move(channel)), max_entries_(max_entries), worker_(worker), clock_(clock) {}

  absl::Status Open(uint32_t at_least, bool timed);
  void Release(ibv_cq* queue, uint32_t entries);

  const ChannelHandle channel_;
  const uint32_t max_entries_;
  WorkerContext& worker_;

  // The control side. The worker never takes this lock.
  std::mutex mutex_;
  std::list<Queue> queues_;

  // The worker's side.
  std::optional<DeviceClock> clock_;
  std::vector<Polled> polled_;
  size_t next_to_poll_ = 0;
  bool armed_ = false;
  bool channel_failed_ = false;
};

}  // namespace rdmad::verbs

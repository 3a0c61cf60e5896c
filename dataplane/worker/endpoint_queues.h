#pragma once

#include <functional>
#include <future>

#include "dataplane/endpoint_config.h"
#include "dataplane/worker/receiver.h"
#include "dataplane/worker/send_queue.h"
#include "dataplane/worker/worker.h"

namespace rdmad {

// The part of an endpoint that lives on its worker. It goes round: Start, BeginDrain, Stop. For the
// worker alone, but for the counts.
class EndpointQueues final : private CompletionSink {
 public:
  // Records why the connection broke, and returns the endpoint's first error. A flush is only a
  // symptom, so it comes with `is_cause` false.
  using OnFailure = std::function<absl::Status(absl::Status error, bool is_cause)>;
  // Gives its argument the name of a reader that holds every slot, if there is one. Returns false,
  // rather than wait, if it cannot look now.
  using FindBlocker = std::function<bool(absl::FunctionRef<void(std::string_view)>)>;

  EndpointQueues(Worker& worker, QueuePair& queue_pair, const EndpointConfig& config,
                 Receiver& receives, OnFailure on_failure, FindBlocker find_blocker);

  // Fills the receive queue of a queue pair in INIT.
  absl::Status Start();
  void Send(std::span<const Message> messages, SendDone done);
  // Posts the slots that readers have let go of.
  void Resume();
  // Also for an engine that has fed the receiver by itself.
  void FinishBatch() override;
  // See QueuePairConfig::on_loss.
  void ExpectLoss() {
    if (tag_) worker_.TickSoon(*tag_);
  }
  // Posts nothing more. The future is ready when all that was posted has completed.
  std::future<void> BeginDrain(absl::Status cause);
  // Fails the sends that are left, and ignores later completions.
  void Stop();

  // Requests that were posted and have not completed.
  uint64_t outstanding() const { return receives_.outstanding() + sends_.outstanding(); }

  const SendQueue& sends() const { return sends_; }
  uint64_t oversized_messages() const { return oversized_messages_.value(); }

 private:
  void Handle(std::span<const Completion> completions, int64_t time_ns) override;
  bool Retry(bool is_last) override;
  void Tick() override;
  void ReportLosses(bool is_final);
  void LookForBlocker();
  void HandleFailure(const Completion& completion);
  void PostMore();
  void Halt(absl::Status cause);
  void CheckDrained();

  Worker& worker_;
  QueuePair& queue_pair_;
  const EndpointConfig& config_;
  Receiver& receives_;
  SendQueue sends_;
  const OnFailure on_failure_;
  const FindBlocker find_blocker_;

  // Set between Start and Stop.
  std::optional<WorkTag> tag_;
  // Why nothing more is posted, or OK.
  absl::Status halted_;
  bool draining_ = false;
  // Since the last frame or release, while the receive queue is short.
  uint32_t stalled_ticks_ = 0;
  std::optional<std::promise<void>> drained_;
  Counter oversized_messages_;
};

}  // namespace rdmad

#pragma once

#include <functional>
#include <future>

#include "dataplane/endpoint_config.h"
#include "dataplane/worker/receive_queue.h"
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

  EndpointQueues(Worker& worker, QueuePair& queue_pair, const EndpointConfig& config,
                 ReceiveQueue& receives, OnFailure on_failure);

  // Fills the receive queue of a queue pair in INIT.
  absl::Status Start();
  void Send(std::span<const Message> messages, SendDone done);
  // Posts the slots that readers have let go of.
  void Resume();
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
  void FinishBatch() override;
  void HandleFailure(const Completion& completion);
  void PostMore();
  void CheckDrained();

  Worker& worker_;
  QueuePair& queue_pair_;
  const EndpointConfig& config_;
  ReceiveQueue& receives_;
  SendQueue sends_;
  const OnFailure on_failure_;

  // Set between Start and Stop.
  std::optional<WorkTag> tag_;
  // Why nothing more is posted, or OK.
  absl::Status halted_;
  bool draining_ = false;
  std::optional<std::promise<void>> drained_;
  Counter oversized_messages_;
};

}  // namespace rdmad

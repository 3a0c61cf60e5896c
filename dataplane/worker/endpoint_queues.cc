#include "dataplane/worker/endpoint_queues.h"

#include "dataplane/worker/completion_errors.h"

namespace rdmad {

EndpointQueues::EndpointQueues(Worker& worker, QueuePair& queue_pair, const EndpointConfig& config,
                               ReceiveQueue& receives, OnFailure on_failure)
    : worker_(worker),
      queue_pair_(queue_pair),
      config_(config),
      receives_(receives),
      sends_(config.send_depth),
      on_failure_(std::move(on_failure)) {}

absl::Status EndpointQueues::Start() {
  tag_ = worker_.AddSink(*this);
  draining_ = false;
  halted_ = receives_.Refill(queue_pair_, *tag_);
  return halted_;
}

void EndpointQueues::Send(std::span<const Message> messages, SendDone done) {
  if (!halted_.ok()) {
    done({.status = WithContext("not sent", halted_)});
    return;
  }
  sends_.Add(messages, std::move(done));
  PostMore();
}

void EndpointQueues::Resume() {
  if (tag_ && halted_.ok()) PostMore();
}

std::future<void> EndpointQueues::BeginDrain(absl::Status cause) {
  if (halted_.ok()) halted_ = std::move(cause);
  draining_ = true;
  std::future<void> drained = drained_.emplace().get_future();
  CheckDrained();
  return drained;
}

void EndpointQueues::Stop() {
  if (tag_) worker_.RemoveSink(*std::exchange(tag_, std::nullopt));
  drained_.reset();
  sends_.FailAll(halted_);
  sends_.Restart();
  receives_.Restart();
}

void EndpointQueues::Handle(std::span<const Completion> completions, int64_t time_ns) {
  while (!(completions = receives_.Complete(completions, time_ns)).empty()) {
    if (completions.front().status == CompletionStatus::kSuccess) {
      sends_.Complete(completions.front().id);
      queue_pair_.NoteSendCompleted(sends_.outstanding() > 0);
    } else {
      HandleFailure(completions.front());
    }
    completions = completions.subspan(1);
  }
}

void EndpointQueues::FinishBatch() {
  receives_.Publish();
  if (halted_.ok()) {
    PostMore();
  } else {
    CheckDrained();
  }
}

void EndpointQueues::HandleFailure(const Completion& completion) {
  // Whoever hears of the failure must find the frames that came before it.
  receives_.Publish();
  if (IsOversizedMessage(completion)) oversized_messages_.Add();
  const bool is_cause = completion.status != CompletionStatus::kFlushed;
  if (!draining_ && (is_cause || halted_.ok())) {
    halted_ = on_failure_(ExplainCompletion(completion, config_, receives_.slot_bytes()), is_cause);
  }
  if (WorkTag::IsSend(completion.id)) {
    sends_.CompleteWithFailure(completion.id);
    sends_.FailAll(halted_);
  } else {
    receives_.CompleteWithoutFrame();
  }
}

void EndpointQueues::PostMore() {
  absl::Status posted = receives_.Refill(queue_pair_, *tag_);
  if (posted.ok()) posted = sends_.Post(queue_pair_, *tag_);
  if (posted.ok()) return;
  halted_ = on_failure_(std::move(posted), true);
  // What the device refused will never complete.
  sends_.FailAll(halted_);
}

void EndpointQueues::CheckDrained() {
  if (!drained_ || outstanding() > 0) return;
  drained_->set_value();
  drained_.reset();
}

}  // namespace rdmad

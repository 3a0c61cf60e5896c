#include "dataplane/worker/endpoint_queues.h"

#include "dataplane/worker/completion_errors.h"

namespace rdmad {
namespace {

// A reader that is only late has its slots back by then.
constexpr uint32_t kTicksOfAStall = 10;

}  // namespace

EndpointQueues::EndpointQueues(Worker& worker, QueuePair& queue_pair, const EndpointConfig& config,
                               Receiver& receives, OnFailure on_failure, FindBlocker find_blocker)
    : worker_(worker),
      queue_pair_(queue_pair),
      config_(config),
      receives_(receives),
      sends_(config.send_depth),
      on_failure_(std::move(on_failure)),
      find_blocker_(std::move(find_blocker)) {}

absl::Status EndpointQueues::Start() {
  tag_ = worker_.AddSink(*this);
  draining_ = false;
  halted_ = receives_.Refill(queue_pair_, *tag_);
  if (halted_.ok()) PostMore();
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
  if (tag_) receives_.Finish();
  if (tag_) ReportLosses(true);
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
    } else if (completions.front().status == CompletionStatus::kSuccessAfterLoss) {
      Completion plain = completions.front();
      receives_.NoteLoss(plain.loss());
      plain.status = CompletionStatus::kSuccess;
      receives_.Complete({&plain, 1}, time_ns);
    } else {
      HandleFailure(completions.front());
    }
    completions = completions.subspan(1);
  }
}

void EndpointQueues::FinishBatch() {
  receives_.Publish();
  if (receives_.log().announcer().writer().has_unpublished() || receives_.needs_ticks())
    ExpectLoss();
  if (halted_.ok()) {
    PostMore();
  } else {
    CheckDrained();
  }
}

bool EndpointQueues::Retry(bool is_last) {
  if (!halted_.ok()) return false;
  if (is_last) receives_.log().RequestRelease();
  const uint64_t before = receives_.outstanding();
  if (absl::Status posted = receives_.Refill(queue_pair_, *tag_); !posted.ok()) {
    Halt(std::move(posted));
    return true;
  }
  if (receives_.outstanding() == before) return false;
  stalled_ticks_ = 0;
  if (receives_.is_short()) worker_.RetrySoon(*tag_);
  return true;
}

void EndpointQueues::Tick() {
  if (receives_.is_short() && halted_.ok()) LookForBlocker();
  receives_.Tick();
  ReportLosses(false);
  if (!receives_.needs_ticks()) return;
  worker_.TickSoon(*tag_);
  // Closing an image may have given back its slot.
  if (receives_.is_short()) Retry(false);
}

void EndpointQueues::ReportLosses(bool is_final) {
  queue_pair_.ReportLosses(is_final, [this](const Loss& loss) { receives_.NoteLoss(loss); });
  receives_.Publish(true);
}

void EndpointQueues::LookForBlocker() {
  const auto announce = [this](std::string_view reader) {
    receives_.log().announcer().Blocked(receives_.next_sequence(), reader);
  };
  if (stalled_ticks_ > kTicksOfAStall) return;
  if (stalled_ticks_ < kTicksOfAStall || find_blocker_(announce)) ++stalled_ticks_;
  worker_.TickSoon(*tag_);
}

void EndpointQueues::HandleFailure(const Completion& completion) {
  // Whoever hears of the failure must find the frames that came before it.
  receives_.Publish();
  if (IsOversizedMessage(completion)) oversized_messages_.Add();
  const bool is_cause = completion.status != CompletionStatus::kFlushed;
  if (!draining_ && (is_cause || halted_.ok())) {
    halted_ =
        on_failure_(ExplainCompletion(completion, config_, receives_.receive_bytes()), is_cause);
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
  if (!posted.ok()) return Halt(std::move(posted));
  if (!receives_.is_short()) return;
  stalled_ticks_ = 0;
  worker_.RetrySoon(*tag_);
  worker_.TickSoon(*tag_);
}

void EndpointQueues::Halt(absl::Status cause) {
  halted_ = on_failure_(std::move(cause), true);
  // What the device refused will never complete.
  sends_.FailAll(halted_);
}

void EndpointQueues::CheckDrained() {
  if (!drained_ || outstanding() > 0) return;
  drained_->set_value();
  drained_.reset();
}

}  // namespace rdmad

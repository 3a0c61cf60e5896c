#include "server/streams/send_stream.h"

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad {

void SendStream::Start() { Advance(std::unique_lock(mutex_)); }

void SendStream::OnRead(bool ok) {
  std::unique_lock lock(mutex_);
  if (!ok || reads_over_ || client_gone_) {
    reading_ = false;
    reads_over_ = true;
    return Advance(std::move(lock));
  }
  Batch& batch = batches_.emplace_back();
  pool_.Post([self = shared_from_this(), &batch] {
    if (const absl::Status queued = self->Submit(batch); !queued.ok()) {
      self->Settle(batch, {.status = WithContext("not sent", queued)});
    }
    std::unique_lock relock(self->mutex_);
    self->reading_ = false;
    self->Advance(std::move(relock));
  });
}

absl::Status SendStream::Submit(Batch& batch) {
  if (endpoint_ == nullptr) {
    RDMAD_ASSIGN_OR_RETURN(endpoint_, registry_.Find(request_.name()));
    endpoint_->CountSendStream(1);
    generation_ = GenerationOf(request_);
  }
  RDMAD_ASSIGN_OR_RETURN(const std::vector<Transfer> transfers, ParseTransfers(request_));
  {
    const std::lock_guard lock(mutex_);
    batch = {.message_count = transfers.size(), .bytes = StagedBytes(transfers)};
  }
  RDMAD_ASSIGN_OR_RETURN(
      generation_, endpoint_->Start(transfers, generation_, pool_,
                                    [self = shared_from_this(), &batch](const SendOutcome& outcome,
                                                                        const std::string&) {
                                      self->Settle(batch, outcome);
                                    }));
  return absl::OkStatus();
}

void SendStream::Settle(Batch& batch, const SendOutcome& outcome) {
  std::unique_lock lock(mutex_);
  batch.outcome = outcome;
  // A later batch must not go out after this one, which may not be counted for a long time.
  reads_over_ |= !outcome.status.ok();
  for (; !batches_.empty() && batches_.front().outcome; batches_.pop_front()) {
    const SendOutcome& first = *batches_.front().outcome;
    news_.set_acknowledged_count(news_.acknowledged_count() + first.acknowledged);
    news_.set_unknown_count(news_.unknown_count() + first.unknown);
    failure_.Update(first.status);
  }
  Advance(std::move(lock));
}

void SendStream::OnWritten(bool ok) {
  std::unique_lock lock(mutex_);
  writing_ = false;
  client_gone_ |= !ok;
  Advance(std::move(lock));
}

bool SendStream::HasRoom() const {
  size_t messages = 0;
  size_t bytes = 0;
  for (const Batch& batch : batches_) {
    messages += batch.message_count;
    bytes += batch.bytes;
  }
  return batches_.size() < 2 || (batches_.size() < kWindowRequests && bytes < kWindowBytes &&
                                 messages < 2 * size_t{endpoint_->requested().send_depth});
}

void SendStream::Advance(std::unique_lock<std::mutex> lock) {
  if (ended_) return;
  // gRPC never runs a callback within these calls, so they can be made under the lock.
  if (!reading_ && !reads_over_ && !client_gone_ && HasRoom()) {
    reading_ = true;
    call_.Read(request_);
  }
  if (writing_) return;
  news_.set_last((reads_over_ || client_gone_) && batches_.empty());
  const bool has_news = news_.last() != written_.last() ||
                        news_.acknowledged_count() != written_.acknowledged_count();
  if (has_news && !client_gone_) {
    writing_ = true;
    written_ = news_;
    return call_.Write(written_);
  }
  if (!news_.last()) return;
  ended_ = true;
  lock.unlock();
  pool_.Post([self = shared_from_this()] {
    if (self->endpoint_ != nullptr) self->endpoint_->CountSendStream(-1);
    self->call_.End(self->failure_.ok() || self->news_.acknowledged_count() == 0
                        ? self->failure_
                        : WithContext(absl::StrFormat("after %d messages that were acknowledged",
                                                      self->news_.acknowledged_count()),
                                      self->failure_));
  });
}

}  // namespace rdmad

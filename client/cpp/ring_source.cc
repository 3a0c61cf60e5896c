#include "base/crc32.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cpp/batch_source.h"
#include "client/cpp/mapped_file.h"

namespace rdmad {
namespace {

// The stream's end follows the socket's at once, unless the daemon hangs.
constexpr std::chrono::seconds kPatienceForStatus{30};
// A frame that is kept keeps the copies of its whole batch.
constexpr size_t kMostBytesOfCopies = 1 << 20;

class RingSource final : public BatchSource {
 public:
  RingSource(std::unique_ptr<SubscribeCall> call, std::unique_ptr<ring::Attachment> ring,
             bool has_payloads)
      : ring_(std::move(ring)), call_(std::move(call)), has_payloads_(has_payloads) {}

  const ring::Payloads* payloads() const override {
    return has_payloads_ ? &ring_->payloads() : nullptr;
  }

  absl::StatusOr<bool> Read(Arrival& arrival, std::chrono::nanoseconds timeout) override {
    if (has_given_last_) {
      // That makes the daemon look at the cursor, and say how the log has ended.
      call_->SendRelease(0, 0);
      return WhyRingIsOver(*call_);
    }
    const bool copies = has_payloads_ && !ring_->terms().is_waited_for;
    std::string bytes;
    using Outcome = ring::Attachment::Outcome;
    const Outcome outcome = ring_->Read(arrival.batch, {.timeout = timeout,
                                                        .copies = copies ? &bytes : nullptr,
                                                        .most_bytes = kMostBytesOfCopies});
    if (outcome == Outcome::kOver) return WhyRingIsOver(*call_);
    if (outcome == Outcome::kInterrupted) return absl::CancelledError("the subscription is closed");
    if (outcome == Outcome::kForked) {
      return absl::FailedPreconditionError("a subscription does not outlast a fork");
    }
    has_given_last_ = arrival.batch.is_last;
    if (arrival.batch.empty()) return has_given_last_;
    arrival.copies = copies ? std::make_shared<std::string>(std::move(bytes)) : nullptr;
    return true;
  }

  void Release(uint64_t before, uint64_t overwritten_count) override {
    if (overwritten_count > 0) ring_->NoteMissed(overwritten_count);
    if (before > 0) ring_->ReleaseBefore(before);
  }

  void NoteFailure() override { call_->NoteFailure(); }
  bool has_hung() const override { return ring_->has_hung(); }

  absl::Status Close() override {
    ring_->Interrupt();
    absl::Status closed = call_->Close();
    ring_->HangUp();
    return closed;
  }

 private:
  const std::unique_ptr<ring::Attachment> ring_;
  const std::unique_ptr<SubscribeCall> call_;
  const bool has_payloads_;
  bool has_given_last_ = false;
};

}  // namespace

std::unique_ptr<BatchSource> BatchSource::OfRing(std::unique_ptr<SubscribeCall> call,
                                                 std::unique_ptr<ring::Attachment> ring,
                                                 bool has_payloads) {
  return std::make_unique<RingSource>(std::move(call), std::move(ring), has_payloads);
}

absl::StatusOr<std::unique_ptr<ring::Attachment>> OpenRing(const v1::Attachment& attachment) {
  if (attachment.ring_ticket().empty()) {
    return absl::FailedPreconditionError(
        "this rdmad is of an earlier release, and has no ring; restart or update it");
  }
  ring::Refusal refusal;
  auto ring = ring::Attachment::Open(attachment.ring_ticket(), Crc32OfWhole, refusal);
  if (ring != nullptr) return ring;
  const std::string what = Printable(refusal.what);
  if (refusal.error != 0) return SystemError(refusal.error, what, MappedFile::kCure);
  return absl::FailedPreconditionError(what + "; " + MappedFile::kCure);
}

absl::Status GiveUpRing(SubscribeCall& call) {
  const absl::Status end = call.Close();
  // That is this client's own doing: it has hung up on the ring.
  return absl::IsCancelled(end) ? absl::OkStatus() : end;
}

absl::Status WhyRingIsOver(SubscribeCall& call) {
  const auto end = call.Read(SubscribeCall::Deadline::clock::now() + kPatienceForStatus);
  return end.ok() ? absl::UnavailableError("no answer from rdmad; check that it runs")
                  : end.status();
}

}  // namespace rdmad

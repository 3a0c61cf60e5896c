#include <algorithm>
#include <atomic>

#include "base/status.h"
#include "client/cpp/batch_source.h"
#include "client/cpp/rejoin.h"

namespace rdmad {
namespace {

constexpr std::chrono::milliseconds kLookAtClose{100};

class ResumingSource final : public BatchSource {
 public:
  ResumingSource(std::unique_ptr<BatchSource> first, const Progress& start,
                 std::unique_ptr<Rejoiner> rejoiner, bool has_payloads)
      : sources_(std::move(first), start, true, rejoiner->is_member()),
        rejoiner_(std::move(rejoiner)),
        has_payloads_(has_payloads) {}

  const ring::Payloads* payloads() const override {
    return is_away() ? nullptr : sources_.current()->payloads();
  }
  bool is_away() const override { return sources_.current() == nullptr; }

  absl::StatusOr<bool> Read(Arrival& arrival, std::chrono::nanoseconds timeout) override {
    if (is_closed_) return absl::CancelledError("the subscription is closed");
    if (sources_.HasHungInEarlierSeat()) return absl::AbortedError(ring::kHungInEarlierSeat);
    if (is_away()) {
      RDMAD_RETURN_IF_ERROR(Rejoin(std::min<std::chrono::nanoseconds>(timeout, kLookAtClose)));
      return false;
    }
    absl::StatusOr<bool> has_come = sources_.current()->Read(arrival, timeout);
    if (has_come.value_or(false)) sources_.Note(arrival.batch);
    if (has_come.ok() || is_closed_ || !rejoiner_->Begin(has_come.status())) return has_come;
    sources_.Retire();
    return false;
  }

  void Release(uint64_t before, uint64_t overwritten_count) override {
    sources_.Release(before, [&](BatchSource& source, uint64_t own) {
      source.Release(own, std::exchange(overwritten_count, 0));
    });
  }

  void NoteFailure() override {
    sources_.With([](BatchSource& source) { source.NoteFailure(); });
  }

  absl::Status Close() override {
    is_closed_ = true;
    absl::Status closed = absl::UnavailableError(
        "rdmad has gone, and is not yet back; its next start has this reader's frames");
    sources_.With([&](BatchSource& source) { closed = source.Close(); });
    return closed;
  }

 private:
  absl::Status Rejoin(std::chrono::nanoseconds timeout) {
    RDMAD_ASSIGN_OR_RETURN(auto joined, rejoiner_->Try(sources_.point(), timeout));
    if (!joined) return absl::OkStatus();
    auto& [call, ring] = *joined;
    const uint64_t released = sources_.Resume(
        ring != nullptr ? OfRing(std::move(call), std::move(ring), has_payloads_)
                        : OfStream(std::move(call), has_payloads_, rejoiner_->is_member()));
    if (released > 0) Release(released, 0);
    if (is_closed_) Close().IgnoreError();
    return absl::OkStatus();
  }

  ring::Succession<BatchSource> sources_;
  const std::unique_ptr<Rejoiner> rejoiner_;
  const bool has_payloads_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace

std::unique_ptr<BatchSource> BatchSource::Resuming(std::unique_ptr<BatchSource> first,
                                                   const Progress& start,
                                                   std::unique_ptr<Rejoiner> rejoiner,
                                                   bool has_payloads) {
  return std::make_unique<ResumingSource>(std::move(first), start, std::move(rejoiner),
                                          has_payloads);
}

}  // namespace rdmad

#pragma once

#include <unistd.h>

#include <vector>

#include "base/clock.h"
#include "client/cli/commands/loss_tally.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/silence_note.h"
#include "client/cli/support/interrupt.h"
#include "recording/sink.h"

namespace rdmad::cli {

// Moves a subscription's frames and events to a sink, and releases each frame once it is there.
class Recorder {
 public:
  struct Limits {
    // Of the whole recording.
    uint64_t count = UINT64_MAX;
    std::chrono::nanoseconds duration = Subscription::kForever;
  };

  Recorder(const Session& session, const v1::Endpoint& endpoint, Subscription& subscription,
           recording::Sink& sink)
      : session_(session),
        name_(endpoint.name()),
        subscription_(subscription),
        sink_(sink),
        silence_(session.client, endpoint) {}

  // Until a limit, the interrupt, or the endpoint's end. Then it prints its summary.
  absl::Status Run(const Limits& limits, const Interrupt& interrupt);

 private:
  absl::Status Follow(const Limits& limits, const Interrupt& interrupt);
  absl::Status Write(Subscription::Batch& batch);
  void ShowProgress(Clock::time_point now);
  void PrintSummary(const absl::Status& outcome) const;

  const Session& session_;
  const std::string name_;
  Subscription& subscription_;
  recording::Sink& sink_;
  SilenceNote silence_;
  DaemonWatch daemon_;
  std::vector<recording::Entry> entries_;

  const Clock::time_point start_ = Clock::now();
  uint64_t frames_ = 0;
  uint64_t bytes_ = 0;
  LossTally losses_;

  const bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point shown_at_ = start_;
  uint64_t shown_frames_ = 0;
  uint64_t shown_bytes_ = 0;
};

}  // namespace rdmad::cli

#pragma once

#include <unistd.h>

#include <vector>

#include "base/clock.h"
#include "client/cli/commands/loss_tally.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/run_files.h"
#include "client/cli/commands/silence_note.h"
#include "client/cli/support/interrupt.h"

namespace rdmad::cli {

// Moves a subscription's frames and events to their runs' files, and releases each frame once it is
// there.
class Recorder {
 public:
  struct Limits {
    // Of the one recording that there is.
    uint64_t count = UINT64_MAX;
    std::chrono::nanoseconds duration = Subscription::kForever;
    uint64_t end_sequence = UINT64_MAX;
    uint64_t runs = 1;
    // How long it waits before it takes a run for over.
    std::optional<std::chrono::nanoseconds> silence;
    // Whether frames are released only once they are durable.
    bool sync = false;
  };

  Recorder(const Session& session, const v1::Endpoint& endpoint, Subscription& subscription,
           RunFiles& files, const Limits& limits)
      : session_(session),
        name_(endpoint.name()),
        subscription_(subscription),
        files_(files),
        limits_(limits),
        silence_(session.client, endpoint) {}

  // Until a limit, the interrupt, or the endpoint's end. Then it prints its summary.
  absl::Status Run(const Interrupt& interrupt);

 private:
  struct Tally {
    uint64_t frames = 0;
    uint64_t bytes = 0;
    LossTally losses;
  };

  // A batch, of which a sink has taken those from `released` up to `appended`.
  struct Held {
    std::vector<FrameHandle> frames;
    std::vector<recording::Entry> entries;
    size_t released = 0;
    size_t appended = 0;
  };

  // How many more it may take.
  uint64_t CountWanted() const;
  absl::Status Follow(const Interrupt& interrupt);
  absl::Status Take(Subscription::Batch& batch);
  // Of the latest batch.
  absl::Status Write(const RunCutter::Piece& piece);
  bool is_writing() const { return latest_.released < latest_.appended; }
  absl::Status FinishWriting();
  void ReleaseWritten();
  absl::Status EndRun();
  void ShowProgress(Clock::time_point now);
  void ClearProgress() const;
  void PrintTally(const Tally& tally, const std::string& lead, const std::string& trail,
                  Json summary) const;
  void PrintSummary(const absl::Status& outcome) const;

  const Session& session_;
  const std::string name_;
  Subscription& subscription_;
  RunFiles& files_;
  const Limits limits_;
  SilenceNote silence_;
  DaemonWatch daemon_;
  // One is written while the next is prepared.
  Held earlier_;
  Held latest_;
  uint64_t next_sequence_ = subscription_.attachment().first_sequence();

  const Clock::time_point start_ = Clock::now();
  Tally all_;
  Tally run_;
  uint64_t ended_runs_ = 0;

  const bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point shown_at_ = start_;
  uint64_t shown_frames_ = 0;
  uint64_t shown_bytes_ = 0;
};

}  // namespace rdmad::cli

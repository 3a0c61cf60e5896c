#pragma once

#include <optional>

#include "dataplane/engines/soft/assembler.h"
#include "dataplane/engines/soft/loss_tally.h"
#include "dataplane/engines/soft/loss_watch.h"

namespace rdmad::soft {

// The receiving half of a UC queue pair. It answers nothing and never fails: it drops and counts
// what it cannot place, and starts afresh at the next message, whatever its PSN. For one thread.
class UnreliableResponder {
 public:
  UnreliableResponder(Assembler& assembler, const std::optional<RemoteWindow>& window,
                      QueuePairCounters& counters)
      : assembler_(assembler), window_(window.value_or(RemoteWindow())), counters_(counters) {}

  void Start(Psn first_psn) { state_ = {.watch = LossWatch(first_psn)}; }
  // Returns false if it has made a loss that only TakeLoss may come to tell of.
  bool Handle(const Packet& request);
  Loss TakeLoss(bool is_final) { return state_.tally.Take(is_final); }

 private:
  // What is known of the WRITEs since the last one with an immediate.
  struct Progress {
    // The page that the last began in, and the page whose first byte began the frame.
    std::optional<uint64_t> page;
    std::optional<uint64_t> begun_page;
    // What came before that beginning, until the WRITE that carries on from it. A sender that
    // writes a page's header last also seems to begin a frame, when it has lost the body.
    Integrity before = Integrity::kVerified;
    uint64_t next_address = 0;
  };

  struct State {
    LossWatch watch;
    LossTally tally;
    Progress progress;
    // Of the message in progress.
    Psn next_psn;
    // The PSN and immediate of the last WRITE that had one.
    std::optional<std::pair<Psn, uint32_t>> last_notice;
  };

  // Whether `request` is the first or the next packet of a message.
  bool Admit(const Packet& request);
  // Returns as Handle does.
  bool Place(const Packet& request);
  void FollowPages(const Reth& write);
  // Of the frame that this WRITE's immediate ends.
  Integrity Judge(const Packet& notice) const;

  Assembler& assembler_;
  const RemoteWindow window_;
  QueuePairCounters& counters_;
  State state_;
};

}  // namespace rdmad::soft

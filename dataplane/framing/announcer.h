#pragma once

#include <string_view>

#include <array>
#include <atomic>
#include <vector>
#include "base/drops.h"
#include "dataplane/endpoint_stats.h"
#include "dataplane/framing/gap_counter.h"
#include "ring/event_writer.h"

namespace rdmad {

// Puts what happens between frames into words, and into the ring. Each takes the sequence number of
// the next frame. For the worker alone, but for told_losses.
class Announcer {
 public:
  explicit Announcer(const ring::View& view) : writer_(view) {}

  ring::EventWriter& writer() { return writer_; }

  void Connected(uint64_t sequence);
  void Reset(uint64_t sequence);
  void DaemonRestarted(uint64_t sequence, bool may_have_lost);
  void Failed(uint64_t sequence, std::string_view why);
  void Blocked(uint64_t sequence, std::string_view reader);
  void Dropped(uint64_t sequence, Drop drop, uint64_t frames,
               Certainty certainty = Certainty::kExact);
  // A device's port has counted drops, of this endpoint or of another.
  void PortDropped(uint64_t sequence);
  // The same for duplicates, which a sender that has restarted would cause.
  void PortSawDuplicates(uint64_t sequence);
  void LinkWasDown(uint64_t sequence);
  void Stepped(uint64_t sequence, const GapCounter::Step& step) {
    if (step.untold > 0 || step.is_restart) [[unlikely]] {
      TellStep(sequence, step);
    }
  }

  // But for a counter's gaps, which the stats have.
  std::vector<ToldLoss> told_losses() const;

 private:
  // For a cause that is no drop, and whose frames nobody can count.
  void Suspect(uint64_t sequence, EventKind kind, uint8_t cause);
  void TellStep(uint64_t sequence, const GapCounter::Step& step);
  void Add(uint64_t sequence, EventKind kind, ring::EventWriter::News news);

  ring::EventWriter writer_;
  // By cause: when it last told of a loss, or 0.
  std::array<std::atomic<int64_t>, ring::EventWriter::kMostCauses> told_ns_{};
};

}  // namespace rdmad

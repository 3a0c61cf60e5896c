#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "client/cli/commands/numbering.h"
#include "recording/sink.h"

namespace rdmad::cli {

// What ends a run.
struct RunRules {
  bool any() const { return span || idle || until_restart || count; }

  // Of the sender's numbers, from `first_frame` or the first that is seen. A restart ends it too.
  std::optional<uint64_t> span;
  std::optional<uint64_t> first_frame;
  std::optional<std::chrono::nanoseconds> idle;
  bool until_restart = false;
  std::optional<uint64_t> count;
};

// Cuts an endpoint's frames and events into runs. It goes by what they say of themselves, so a
// backlog, or a file that is resumed, is cut as it would have been live.
class RunCutter {
 public:
  struct Piece {
    // Of the entries.
    size_t begin = 0;
    size_t end = 0;
    std::vector<Event> events;
    bool ends_run = false;
  };

  RunCutter(const RunRules& rules, Numbering numbering)
      : rules_(rules), numbering_(std::move(numbering)) {}

  const Numbering& numbering() const { return numbering_; }
  // Whether the present run has a frame.
  bool is_in_run() const { return is_in_run_; }
  // Makes events go to a run that has no frame yet. Otherwise they wait for its first.
  void OpenRun() { is_open_ = true; }
  // These are already in the file of the open run, after its last frame.
  void NoteGiven(std::span<const Event> events);
  const std::vector<Event>& waiting_events() const { return waiting_; }

  // The entries have their `frame_number`.
  std::vector<Piece> Cut(std::span<const recording::Entry> entries, std::span<const Event> events);
  // After a silence.
  std::vector<Piece> EndRun();

 private:
  Piece& piece();
  void Take(const recording::Entry& entry);
  // Finds where in its span the run's first frame lies.
  void Begin(const recording::Entry& entry, int64_t step, bool has_restarted);
  void End();
  std::vector<Event>::iterator FindRestart();
  void GiveEvents(std::vector<Event>::iterator end);
  // Takes up to so many lost frames out of the waiting events, and returns those parts of them.
  std::vector<Event> TakeLosses(uint64_t count);

  const RunRules rules_;
  const Numbering numbering_;
  std::vector<Piece> pieces_;
  size_t taken_ = 0;
  std::vector<Event> waiting_;

  bool is_open_ = false;
  bool is_in_run_ = false;
  uint64_t count_ = 0;
  // These four are of the last frame.
  uint64_t sequence_ = 0;
  int64_t time_ns_ = 0;
  std::optional<uint64_t> number_;
  uint64_t position_ = 0;
  // The losses that its run has been given since, and those that were made up for its end, which
  // the daemon is yet to tell of.
  uint64_t given_ = 0;
  uint64_t foretold_ = 0;
  // Where spans start after a restart.
  std::optional<uint64_t> origin_ = rules_.first_frame;
};

}  // namespace rdmad::cli

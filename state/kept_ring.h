// An endpoint's ring as a daemon has left it: beside its slots, or parked without them.
#pragma once

#include <map>
#include <span>

#include "ring/layout.h"
#include "state/files.h"

namespace rdmad::state {

struct KeptRing {
  // Finds it in all of a file of slots, and checks all that a reader or writer would trust.
  static absl::StatusOr<KeptRing> Find(std::span<std::byte> file, uint64_t id, const Path& path);

  ring::View view;
  std::span<std::byte> slots;
};

// The last value of the sender's counter, by destination for UDP, and otherwise under 0.
using LastCounters = std::map<uint32_t, uint64_t>;

// What is left of a ring without its frames: its numbering, and its events.
class ParkedRing {
 public:
  static absl::Status Write(const Path& path, const ring::View& view, const LastCounters& counters);
  static absl::StatusOr<ParkedRing> Read(const Path& path, uint64_t id);

  uint64_t end() const { return head_.end; }
  const LastCounters& counters() const { return counters_; }
  // Into a ring that has just been created. Fails if that is of another size.
  absl::Status Restore(const ring::View& view) const;

 private:
  // After it come the counters as pairs of u64, the texts, and the events that have been begun.
  struct Head {
    uint64_t id = 0;
    uint64_t end = 0;
    uint64_t event_end = 0;
    uint64_t events_begun = 0;
    uint32_t event_capacity = 0;
    uint32_t counter_count = 0;
  };

  Head head_;
  LastCounters counters_;
  std::string texts_;
  std::string events_;
};

}  // namespace rdmad::state

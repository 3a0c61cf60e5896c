// Signs of losses that no completion shows. Each is looked at twice a second, by one thread at a
// time.
#pragma once

#include <atomic>
#include <map>
#include <set>
#include <string>

#include "dataplane/engines/engine.h"

namespace rdmad {

// In the counters of a device's port, which all of its queue pairs share.
class PortSigns {
 public:
  struct Seen {
    bool drops = false;
    // Duplicates, with no frame just before or since.
    bool restart = false;
  };

  // Before the first look, and for each new peer. The endpoint has had `frames`.
  void Begin(const PortTally& tally, uint64_t frames);
  Seen Look(const PortTally& tally, uint64_t frames);

  // Thread-safe. See EndpointStats::port_duplicates_before.
  uint64_t duplicates_before(uint64_t frames) const {
    return frames != frames_ ? duplicates_ : duplicates_before_;
  }

 private:
  // As of the last look.
  uint64_t dropped_ = 0;
  std::atomic<uint64_t> duplicates_ = 0;
  std::atomic<uint64_t> frames_ = 0;

  std::atomic<uint64_t> duplicates_before_ = 0;
  // Since the last frame. Nothing before the first, and once a restart has been seen.
  std::optional<int> quiet_looks_;
};

// In the interfaces that the frames come through.
class LinkSigns {
 public:
  // Whether one of them has been down or away since it was last seen to be up, and is back.
  bool Look(const std::set<std::string>& interfaces);

 private:
  struct Link {
    uint32_t index = 0;
    uint32_t carrier_changes = 0;
    bool was_down = false;
  };

  std::map<std::string, Link> links_;
};

}  // namespace rdmad

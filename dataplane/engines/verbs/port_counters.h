// A port's counters in sysfs, which each driver names in its own way.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dataplane/engines/engine.h"

namespace rdmad::verbs {

using PortCounters = std::map<std::string, uint64_t>;

// The driver's counters and the standard ones.
PortCounters ReadPortCounters(const std::string& device, uint8_t port);
PortTally TallyOf(const PortCounters& counters);

// Reads only those that a tally needs.
class PortTallier {
 public:
  PortTallier(const std::string& device, uint8_t port);

  PortTally Read(Clock::duration age);

 private:
  std::vector<std::filesystem::path> files_;
  PortCounters counters_;
  std::optional<Clock::time_point> read_at_;
};

}  // namespace rdmad::verbs

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace rdmad::verbs {

// The counters in which a port shows packets that it has dropped, for whichever queue pair.
class PortDrops {
 public:
  PortDrops(const std::string& device, uint8_t port_number);

  // Whether one has risen since the last look. It reads files.
  bool Look();

 private:
  struct Watched {
    std::filesystem::path path;
    uint64_t value = 0;
  };

  std::vector<Watched> counters_;
};

}  // namespace rdmad::verbs

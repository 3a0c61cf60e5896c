#pragma once

#include <optional>

#include "base/clock.h"

namespace rdmad {

// Notices that the host at the other end of a TCP connection has gone. It goes by that host's
// kernel and not by gRPC's pings, so a reader that is only stopped, as in a debugger, keeps its
// frames for as long as it likes.
class Liveness {
 public:
  // How often IsLost is to be asked.
  static constexpr std::chrono::seconds kInterval{2};

  explicit Liveness(int connection);

  bool IsLost(int connection, Clock::time_point now);

 private:
  // Since when the other end has had no room for more.
  std::optional<Clock::time_point> full_since_;
};

}  // namespace rdmad

#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <optional>
#include <span>

#include "dataplane/engines/work.h"

namespace rdmad::verbs {

// Turns the ticks of a device's free-running counter into the host's time of day. libibverbs could
// do so within a poll, but there mlx5 hangs or drops a completion whenever the kernel is updating
// its clock, and irdma gives a round-trip time. For one thread.
class DeviceClock {
 public:
  // Nothing unless the device stamps completions, tells its rate, and lets its counter be read.
  static std::optional<DeviceClock> Of(ibv_context* context, const ibv_device_attr_ex& attributes);

  // Replaces the ticks in each `time_ns` that is not 0, or clears it if the counter cannot be read.
  void Convert(std::span<Completion> completions, int64_t now_ns);

 private:
  DeviceClock(ibv_context* context, uint64_t mask, uint64_t kilohertz)
      : context_(context), mask_(mask), ns_per_tick_(1e6 / static_cast<double>(kilohertz)) {}

  bool Synchronize(int64_t now_ns);

  ibv_context* context_;
  uint64_t mask_;
  double ns_per_tick_;
  // The two clocks at one moment.
  uint64_t anchor_ticks_ = 0;
  int64_t anchor_ns_ = 0;
};

}  // namespace rdmad::verbs

#include "dataplane/engines/verbs/device_clock.h"

#include <cmath>
#include <cstdlib>
#include <ratio>

namespace rdmad::verbs {
namespace {

// Reading the counter crosses the bus. In this time a crystal drifts by under a microsecond.
constexpr int64_t kAnchorLifeNs = 10'000'000;

}  // namespace

std::optional<DeviceClock> DeviceClock::Of(ibv_context* context,
                                           const ibv_device_attr_ex& attributes) {
  if (attributes.completion_timestamp_mask == 0 || attributes.hca_core_clock == 0) {
    return std::nullopt;
  }
  DeviceClock clock(context, attributes.completion_timestamp_mask, attributes.hca_core_clock);
  return clock.Synchronize(0) ? std::optional(clock) : std::nullopt;
}

bool DeviceClock::Synchronize(int64_t now_ns) {
  ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
  if (ibv_query_rt_values_ex(context_, &values) != 0) return false;
  // Despite the type, these are ticks.
  anchor_ticks_ = static_cast<uint64_t>(values.raw_clock.tv_sec) * std::nano::den +
                  static_cast<uint64_t>(values.raw_clock.tv_nsec);
  anchor_ns_ = now_ns;
  return true;
}

void DeviceClock::Convert(std::span<Completion> completions, int64_t now_ns) {
  const bool is_set = std::abs(now_ns - anchor_ns_) <= kAnchorLifeNs || Synchronize(now_ns);
  for (Completion& completion : completions) {
    if (completion.time_ns == 0) continue;
    // The counter wraps, and a completion may lie on either side of the anchor.
    const uint64_t ahead = (static_cast<uint64_t>(completion.time_ns) - anchor_ticks_) & mask_;
    const double ticks =
        ahead <= mask_ / 2 ? static_cast<double>(ahead) : -static_cast<double>(-ahead & mask_);
    completion.time_ns = is_set ? anchor_ns_ + std::llround(ticks * ns_per_tick_) : 0;
  }
}

}  // namespace rdmad::verbs

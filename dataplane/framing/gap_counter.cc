#include "dataplane/framing/gap_counter.h"

#include <algorithm>

namespace rdmad {

std::optional<uint64_t> GapCounter::Lead(std::optional<uint64_t> expected, uint64_t value) const {
  if (!expected) return std::nullopt;
  const uint64_t lead = (value + modulus_ - *expected) % modulus_;
  return 2 * lead < modulus_ ? std::optional(lead) : std::nullopt;
}

GapCounter::Step GapCounter::NoteSurprise(uint64_t value) {
  value %= modulus_;
  // Senders count from one of these.
  const bool is_first = value <= 1;
  if (const auto before = std::exchange(before_break_, std::nullopt)) {
    const std::optional<uint64_t> lead = Lead(before, value);
    if (lead != 0 && (!lead || is_first)) {
      expected_ = After(value);
      excused_ = 0;
      return {.is_restart = true};
    }
    expected_ = before;
  }
  if (!expected_) expected_ = value;
  const std::optional<uint64_t> lead = Lead(expected_, value);
  const std::optional<uint64_t> lead_behind = Lead(behind_, value);
  if (lead_behind == 0 || (!lead && !lead_behind)) {
    if (!lead_behind) backward_steps_.Add();
    behind_ = After(value);
    // A straggler says nothing of what was lost after the newest frame.
    if (lead_behind == 0 || is_first) excused_ = 0;
    return {.is_restart = !lead_behind && is_first};
  }
  const uint64_t skipped = std::min(lead.value_or(UINT64_MAX), lead_behind.value_or(UINT64_MAX));
  gaps_.Add(skipped > 0);
  missing_.Add(skipped);
  expected_ = After(value);
  behind_.reset();
  return {.untold = skipped - std::min(skipped, std::exchange(excused_, 0))};
}

}  // namespace rdmad

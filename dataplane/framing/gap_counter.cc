#include "dataplane/framing/gap_counter.h"

#include <algorithm>

namespace rdmad {

std::optional<uint64_t> GapCounter::Lead(std::optional<uint64_t> expected, uint64_t value) const {
  if (!expected) return std::nullopt;
  const uint64_t lead = (value + modulus_ - *expected) % modulus_;
  return 2 * lead < modulus_ ? std::optional(lead) : std::nullopt;
}

void GapCounter::NoteSurprise(uint64_t value) {
  value %= modulus_;
  if (!expected_) expected_ = value;
  const std::optional<uint64_t> lead = Lead(expected_, value);
  const std::optional<uint64_t> lead_behind = Lead(behind_, value);
  if (lead_behind == 0 || (!lead && !lead_behind)) {
    if (!lead_behind) backward_steps_.Add();
    behind_ = After(value);
    return;
  }
  const uint64_t skipped = std::min(lead.value_or(UINT64_MAX), lead_behind.value_or(UINT64_MAX));
  gaps_.Add(skipped > 0);
  missing_.Add(skipped);
  expected_ = After(value);
  behind_.reset();
}

}  // namespace rdmad

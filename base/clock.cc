#include "base/clock.h"

#include <algorithm>

#include "absl/time/time.h"

namespace rdmad {

void PollUntil(std::span<pollfd> descriptors, Clock::time_point until) {
  const timespec timeout =
      absl::ToTimespec(absl::FromChrono(std::max(until - Clock::now(), Clock::duration::zero())));
  ppoll(descriptors.data(), descriptors.size(),
        until == Clock::time_point::max() ? nullptr : &timeout, nullptr);
}

}  // namespace rdmad

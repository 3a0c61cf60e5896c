#include "client/cli/output/rates.h"

#include <algorithm>
#include <functional>

#include "client/cli/output/format.h"

namespace rdmad::cli {

Rates Rates::Between(const v1::Endpoint& before, const v1::Endpoint& now,
                     std::chrono::duration<double> elapsed) {
  // Most counts start again with the daemon.
  const auto rate = [&](auto count_of) {
    const uint64_t then = std::invoke(count_of, before.stats());
    return static_cast<double>(std::max(std::invoke(count_of, now.stats()), then) - then) /
           elapsed.count();
  };
  const double lost = now.stats().has_counter_missing_count()
                          ? rate(&v1::Stats::counter_missing_count)
                      : now.transport() == v1::Endpoint::RC ? 0
                                                            : rate(AllDrops);
  return {.frames_in = rate(&v1::Stats::frame_count),
          .frames_out = rate(&v1::Stats::sent_count),
          .bits_in = 8 * rate(&v1::Stats::byte_count),
          .bits_out = 8 * rate(&v1::Stats::sent_byte_count),
          .drops = rate(AllDrops),
          .losses = lost + rate(&v1::Stats::damaged_count)};
}

}  // namespace rdmad::cli

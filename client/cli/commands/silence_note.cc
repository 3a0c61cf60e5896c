#include "client/cli/commands/silence_note.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/drops.h"

namespace rdmad::cli {
namespace {

uint64_t DropsOf(const v1::Stats& stats, std::string_view reason) {
  const auto found = stats.drops().find(std::string(reason));
  return found != stats.drops().end() ? found->second : 0;
}

// What has come between the two, and what to do. Empty if nothing has.
std::string WhatCame(const v1::Stats& before, const v1::Stats& now) {
  const DropReason* commonest = nullptr;
  uint64_t most = 0;
  for (const DropReason& reason : AllDropReasons()) {
    const uint64_t count = DropsOf(now, reason.name);
    const uint64_t more = count - std::min(count, DropsOf(before, reason.name));
    if (more > most) commonest = &reason;
    most = std::max(most, more);
  }
  if (commonest != nullptr) {
    return absl::StrFormat("they are dropped as %s; %s", commonest->name, commonest->advice);
  }
  return now.peer_written_byte_count() > before.peer_written_byte_count()
             ? "the peer writes to the region, and only a WRITE with an immediate makes a frame"
             : "";
}

}  // namespace

SilenceNote::SilenceNote(const Client& client, const v1::Endpoint& endpoint)
    : client_(client), name_(endpoint.name()), before_(endpoint.stats()) {}

void SilenceNote::Look(Clock::time_point now) {
  if (now < look_at_) return;
  look_at_ = now + kInterval;
  const absl::StatusOr<v1::Endpoint> endpoint = client_.PeekAtEndpoint(name_, kInterval);
  if (!endpoint.ok()) return;
  const v1::Stats before = std::exchange(before_, endpoint->stats());
  if (before.frame_count() != before_.frame_count()) return;
  const std::string what = WhatCame(before, before_);
  if (what.empty() || std::exchange(told_, what) == what) return;
  std::cerr << absl::StrFormat(
      "warning: packets arrive, but no frame does: %s. `rdmactl doctor %s` has more\n", what,
      name_);
}

}  // namespace rdmad::cli

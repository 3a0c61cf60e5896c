#include "diagnosis/losses.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rdmad::diagnosis {
namespace {

void CheckDamage(const Watch& watch, Report& report) {
  const EndpointStats& stats = watch.now.stats;
  const FramingStats& framing = stats.framing;
  if (framing.damaged > 0) {
    const uint64_t just_now = framing.damaged - watch.before.stats.framing.damaged;
    const bool is_all =
        framing.damaged == stats.frame_count || (just_now > 0 && just_now >= watch.frames());
    const bool is_explained = stats.image && std::ranges::count(stats.destination_frames, 0) > 0;
    report.Add(
        "damaged", is_all && !is_explained ? kProblem : kWarning,
        absl::StrFormat("%d of %d frames are DAMAGED, since they lost a packet or failed their CRC",
                        framing.damaged, stats.frame_count));
  }
  if (const uint64_t doubted =
          framing.unmatched_crcs + framing.missing_crcs + framing.unguarded_pages) {
    report.Add("unverified", kWarning,
               absl::StrFormat("%d frames are UNKNOWN; a note of `rdmactl get` says why", doubted));
  }
}

void CheckCounter(const Observation& now, Report& report) {
  const GapStats gaps = now.stats.framing.counter.value_or(GapStats());
  if (gaps.missing > 0) {
    const bool has_own_losses = std::ranges::any_of(now.stats.engine.drops, [&](const auto& drops) {
      return drops.second > 0 && drops.first != Drop::kMissingPacket &&
             drops.first != Drop::kOutOfSequence &&
             ReasonOf(drops.first).LosesData(now.status.config.transport);
    });
    report.Add("counter_gap", kWarning,
               absl::StrFormat("the sender's counter has skipped %d frames, in %d gaps; %s",
                               gaps.missing, gaps.gaps,
                               has_own_losses ? "look first at what was dropped here"
                                              : "look for loss at the sender or in the network, or "
                                                "for a break in the connection"));
  }
  // Each run may start again, but a run of one or two images is rare.
  if (const uint64_t restarts = now.stats.image ? now.stats.image->restarts : 0;
      restarts > 2 && 3 * restarts > now.stats.frame_count) {
    report.Add(
        "counter_step_back", kWarning,
        absl::StrFormat("the frame number has started again %d times in %d images; unless the "
                        "runs are so short, check image.frame, and look for a second sender",
                        restarts, now.stats.frame_count));
  }
  if (gaps.backward_steps > 0) {
    report.Add(
        "counter_step_back", kWarning,
        absl::StrFormat(
            "the sender's counter has stepped back %d times; it has restarted, or frames come late "
            "or twice, or it wraps before options.counter_modulus",
            gaps.backward_steps));
  }
}

void CheckToldLosses(const Observation& now, Report& report) {
  for (const ToldLoss& told : now.stats.told_losses) {
    const bool is_counted = std::ranges::any_of(now.stats.engine.drops, [&](const auto& drops) {
      return drops.second > 0 && ReasonOf(drops.first).name == told.reason;
    });
    if (is_counted) continue;
    report.Add("told_loss", kWarning,
               absl::StrFormat("frames may be lost (%s, last %s): %s", ToAbsl(told.reason),
                               now.Ago(told.last_ns), ToAbsl(told.advice)));
  }
}

void CheckUnread(const EndpointStats& stats, Report& report) {
  if (const uint64_t pages = stats.framing.reused_pages.value_or(0)) {
    report.Add(
        "overwritten", kWarning,
        absl::StrFormat(
            "%d pages were written again before a lossless reader had released them; speed it up, "
            "or raise region.page_count",
            pages));
  }
  for (const ReaderStats& reader : stats.readers) {
    if (reader.missed == 0) continue;
    report.Add("missed", kWarning,
               absl::StrFormat("reader %s has missed %d frames; speed it up, or raise slot_count",
                               Quote(reader.name), reader.missed));
  }
  if (stats.unread_count == 0) return;
  report.Add(
      "unread", kWarning,
      absl::StrFormat(
          "%d frames were overwritten before any reader had them; to keep all, create the endpoint "
          "with a named reader",
          stats.unread_count));
}

}  // namespace

void CheckFrames(const Watch& watch, Report& report) {
  CheckDamage(watch, report);
  CheckCounter(watch.now, report);
  CheckToldLosses(watch.now, report);
  CheckUnread(watch.now.stats, report);
}

}  // namespace rdmad::diagnosis

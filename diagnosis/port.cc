#include "diagnosis/port.h"

#include "absl/strings/str_format.h"
#include "dataplane/engines/verbs/port_counters.h"

namespace rdmad::diagnosis {
namespace {

// A sender that is held up at the default timer gets about 1,000 a second.
constexpr double kStormPerSecond = 50;

uint64_t RnrNaks(const Observation& seen, bool sent) {
  const EngineCounters& own = seen.stats.engine;
  if (seen.is_soft()) return (sent ? own.rnr_naks_sent : own.rnr_naks_received).value_or(0);
  const PortTally port = verbs::TallyOf(seen.nic_counters);
  return sent ? port.rnr_naks_sent : port.rnr_naks_received;
}

uint64_t Strays(const Observation& seen) {
  const PortTally port = verbs::TallyOf(seen.nic_counters);
  return port.out_of_sequence + port.duplicates;
}

}  // namespace

void CheckRnr(const Watch& watch, Report& report) {
  for (const bool sent : {true, false}) {
    const uint64_t before = RnrNaks(watch.before, sent);
    const double rate = watch.PerSecond(std::max(RnrNaks(watch.now, sent), before) - before);
    if (rate < kStormPerSecond) continue;
    const bool is_soft = watch.now.is_soft();
    report.Add(
        "rnr_storm", is_soft && watch.frames() + watch.sends() == 0 ? kProblem : kWarning,
        absl::StrFormat("%s %s %.0f RNR NAKs a second, since %s no receive posted; speed up "
                        "or delete the reader %s, or raise slot_count and options.receive_depth",
                        is_soft ? "the endpoint" : "the endpoint's port", sent ? "sends" : "gets",
                        rate, sent ? "there is" : "the peer has", sent ? "here" : "there"));
  }
}

void CheckWholePort(const Watch& watch, Report& report) {
  const Observation& now = watch.now;
  if (now.is_soft() || now.status.config.captures_udp()) return;
  const uint64_t duplicates = verbs::TallyOf(now.nic_counters).duplicates;
  const uint64_t before = now.stats.port_duplicates_before.value_or(duplicates);
  if (now.status.remote && watch.frames() == 0 && duplicates > before) {
    report.Add("repeated_packets", kWarning,
               absl::StrFormat(
                   "the port has dropped %d requests as duplicates, though perhaps for other queue "
                   "pairs, and no frame has followed; if the peer has restarted, or sends from "
                   "before remote.psn, connect again with replace",
                   duplicates - before));
  }
  if (now.status.remote && !now.has_had_frames() && Strays(now) > 0 && now.stats.sent_count == 0) {
    report.Add(
        "stale_psn", Strays(now) > Strays(watch.before) ? kWarning : kUnknown,
        absl::StrFormat("PSN %d is due, and the PSN that the peer sends is unknown; the port "
                        "has had %d requests out of sequence, %d of them just now, though "
                        "perhaps for other queue pairs",
                        now.status.remote->psn.value(), Strays(now),
                        Strays(now) - std::min(Strays(now), Strays(watch.before))));
  }
  report.Add(
      "hidden_drops", kUnknown,
      "whether packets come with a wrong QPN, source, PSN or ICRC is unknown, since a device "
      "drops those silently; capture on the RDMA device if it has a sniffer, or send to the soft "
      "engine on another UDP port or NIC");
}

}  // namespace rdmad::diagnosis

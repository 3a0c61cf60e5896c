#include "diagnosis/packets.h"

#include <set>

#include "absl/strings/str_format.h"

namespace rdmad::diagnosis {
namespace {

// A drop that frames have followed is no longer worth a word after this.
constexpr int64_t kRecentNs = 60'000'000'000;
// A sender that is held up at the default timer gets about 1,000 a second.
constexpr double kStormPerSecond = 50;

class DropChecks {
 public:
  DropChecks(const Watch& watch, Report& report)
      : watch_(watch), now_(watch.now), status_(now_.status), report_(report) {}

  void Run() {
    CheckSequence();
    CheckAddressing();
    CheckContent();
    CheckOverflow();
    // Their causes need no values, or the endpoint's error has them.
    for (const auto& [reason, count] : now_.stats.engine.drops) {
      if (count == 0 || !explained_.insert(reason).second) continue;
      if (count == watch_.before.Drops(reason) && now_.has_had_frames()) continue;
      const DropReason& row = ReasonOf(reason);
      report_.Add(
          "drops", kWarning,
          absl::StrFormat("%d packets were dropped as %s%s; %s", count, row.name,
                          row.LosesData(status_.config.transport) ? ", and their data is lost" : "",
                          row.advice));
    }
  }

 private:
  // A problem if no frame has come since, and no news if it was long ago or before the last reset.
  Severity Weigh(const Sighting& last) const {
    if (last.time_ns < status_.reset_time_ns) return kOk;
    const bool recent = now_.time_ns - last.time_ns < kRecentNs;
    if (!recent && now_.has_had_frames()) return kOk;
    return last.time_ns > now_.stats.last_frame_ns && watch_.frames() == 0 ? kProblem : kWarning;
  }

  void Explain(const char* check, Drop reason, const std::string& text,
               Severity at_most = kProblem) {
    explained_.insert(reason);
    const Sighting last = now_.LastDrop(reason);
    if (const Severity severity = std::min(Weigh(last), at_most); severity != kOk) {
      report_.Add(check, severity,
                  absl::StrFormat("%s (%s: %d, the last %s)", text, ReasonOf(reason).name,
                                  now_.Drops(reason), now_.Ago(last.time_ns)));
    }
  }

  uint64_t Seen(Drop reason) const { return now_.LastDrop(reason).value; }

  void CheckSequence() {
    const auto psns = [&](Drop reason) {
      return absl::StrFormat("PSN %d is due, and the peer sent %d", Seen(reason) >> 32,
                             Seen(reason) & UINT32_MAX);
    };
    if (Seen(Drop::kOutOfSequence) != 0 && Weigh(now_.LastDrop(Drop::kOutOfSequence)) == kProblem) {
      Explain("stale_psn", Drop::kOutOfSequence,
              psns(Drop::kOutOfSequence) +
                  "; connect with the PSN that it sends next, or reset both sides");
    } else {
      Explain("packet_loss", Drop::kOutOfSequence,
              "packets come out of order, so some are lost on the way", kWarning);
    }
    Explain("packet_loss", Drop::kMissingPacket, "packets are lost on the way, and UC repeats none",
            kWarning);
    if (Seen(Drop::kDuplicate) == 0) return;
    Explain("repeated_packets", Drop::kDuplicate,
            psns(Drop::kDuplicate) +
                " again; it misses our acknowledgements, or has restarted and needs a reset here",
            kWarning);
  }

  void CheckAddressing() {
    const bool ours_came_later =
        now_.stats.engine.last_packet_ns > now_.LastDrop(Drop::kUnknownQpn).time_ns;
    Explain(
        "unknown_qpn", Drop::kUnknownQpn,
        absl::StrFormat("packets come for QPN %d, which no endpoint on this address has, and this "
                        "one's is %d; if they are meant for it, give their sender that",
                        Seen(Drop::kUnknownQpn), status_.local.qpn.value()),
        ours_came_later || now_.has_had_frames() || now_.link.state() == v1::Link::UP ? kWarning
                                                                                      : kProblem);
    if (const std::optional<Gid>& source = now_.stats.engine.wrong_source;
        source && status_.remote) {
      Explain("wrong_source", Drop::kWrongSource,
              absl::StrFormat(
                  "packets come from %s, and the endpoint is connected to %s; connect it to "
                  "the address that the peer sends from",
                  source->ToIpString(), status_.remote->gid.ToIpString()));
    }
    Explain(
        "wrong_partition_key", Drop::kWrongPartitionKey,
        absl::StrFormat("packets have P_Key %#x, and the endpoint %#x; set options.partition_key",
                        Seen(Drop::kWrongPartitionKey), status_.config.partition_key));
    Explain("wrong_transport", Drop::kUnsupportedOpcode,
            absl::StrFormat("packets are not those of %s; give both sides the same transport",
                            status_.config.transport == TransportType::kReliable ? "RC" : "UC"),
            now_.has_had_frames() ? kOk : kProblem);
    // The endpoint's state says all about those.
    explained_.insert({Drop::kNotConnected, Drop::kNoReceivePosted, Drop::kWrongSource});
  }

  void CheckContent() {
    Explain("bad_icrc", Drop::kBadIcrc,
            absl::StrFormat("packets have a wrong ICRC; %s", ReasonOf(Drop::kBadIcrc).advice));
    Explain("wrong_rkey", Drop::kWrongRkey,
            absl::StrFormat("the peer uses rkey %#x, and the region's is %#x; give it that",
                            Seen(Drop::kWrongRkey), status_.local.rkey.value_or(0)));
    const std::string larger = absl::StrFormat("a slot holds %d; %s", status_.settings.slots.bytes,
                                               ReasonOf(Drop::kTooLarge).advice);
    Explain(
        "too_large", Drop::kTooLarge,
        absl::StrFormat("a message has at least %d bytes, and %s", Seen(Drop::kTooLarge), larger));
    if (now_.stats.longest_too_large > 0) {
      report_.Add("too_large", watch_.frames() > 0 || now_.has_had_frames() ? kWarning : kProblem,
                  absl::StrFormat("datagrams have up to %d bytes, and %s",
                                  now_.stats.longest_too_large, larger));
    }
    const Sighting& size = now_.stats.engine.wrong_size;
    if (const Severity severity = Weigh(size); severity != kOk) {
      explained_.insert(Drop::kInvalidRequest);
      report_.Add(
          "mtu", severity,
          absl::StrFormat("the peer sends packets of %d bytes, and the path MTU is %d; give "
                          "both sides the same MTU (remote.mtu_bytes)",
                          size.value, status_.path_mtu_bytes));
    }
  }

  void CheckOverflow() {
    explained_.insert(Drop::kSocketOverflow);
    const uint64_t count = now_.Drops(Drop::kSocketOverflow);
    if (count == 0) return;
    report_.Add(
        "socket_overflow", kWarning,
        absl::StrFormat("the socket's buffer has overflowed %d times, %d of them just now; %s",
                        count, count - watch_.before.Drops(Drop::kSocketOverflow),
                        ReasonOf(Drop::kSocketOverflow).advice));
  }

  const Watch& watch_;
  const Observation& now_;
  const EndpointStatus& status_;
  Report& report_;
  std::set<Drop> explained_;
};

// Drivers name them differently. These are those of rxe and mlx5.
uint64_t SumOf(const Observation& seen, std::initializer_list<const char*> counters) {
  uint64_t sum = 0;
  for (const char* name : counters) {
    if (const auto it = seen.nic_counters.find(name); it != seen.nic_counters.end())
      sum += it->second;
  }
  return sum;
}

uint64_t RnrNaks(const Observation& seen, bool sent) {
  if (seen.is_soft()) {
    return (sent ? seen.stats.engine.rnr_naks_sent : seen.stats.engine.rnr_naks_received)
        .value_or(0);
  }
  return sent ? SumOf(seen, {"send_rnr_err", "out_of_buffer"})
              : SumOf(seen, {"rcvd_rnr_err", "rnr_nak_retry_err"});
}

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
  const auto strays = [](const Observation& seen) {
    return SumOf(seen, {"out_of_seq_request", "out_of_sequence", "duplicate_request"});
  };
  if (now.status.remote && !now.has_had_frames() && strays(now) > 0 && now.stats.sent_count == 0) {
    report.Add(
        "stale_psn", strays(now) > strays(watch.before) ? kWarning : kUnknown,
        absl::StrFormat("PSN %d is due, and the PSN that the peer sends is unknown; the port "
                        "has had %d requests out of sequence, %d of them just now, though "
                        "perhaps for other queue pairs",
                        now.status.remote->psn.value(), strays(now),
                        strays(now) - std::min(strays(now), strays(watch.before))));
  }
  report.Add(
      "hidden_drops", kUnknown,
      "whether packets come with a wrong QPN, source, PSN or ICRC is unknown, since a device "
      "drops those silently; look with tcpdump, or try the soft engine");
}

}  // namespace

void CheckPackets(const Watch& watch, Report& report) {
  CheckRnr(watch, report);
  DropChecks(watch, report).Run();
  if (!watch.now.is_soft() && !watch.now.status.config.captures_udp())
    CheckWholePort(watch, report);
}

}  // namespace rdmad::diagnosis

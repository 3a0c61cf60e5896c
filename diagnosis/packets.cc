#include "diagnosis/packets.h"

#include <set>

#include "absl/strings/str_format.h"

namespace rdmad::diagnosis {
namespace {

// A drop that frames have followed is no longer worth a word after this.
constexpr int64_t kRecentNs = 60'000'000'000;
// More than the longest wait that an RNR NAK can ask for.
constexpr int64_t kRnrWaitNs = 1'000'000'000;
// A sender goes no further than this beyond a packet that has not been acknowledged.
constexpr int32_t kWidestWindow = 4096;

class DropChecks {
 public:
  DropChecks(const Watch& watch, Report& report)
      : watch_(watch), now_(watch.now), status_(now_.status), report_(report) {}

  void Run() {
    // What is dropped here leaves gaps in the sequence too, so it comes first.
    CheckOverflow();
    CheckAddressing();
    if (now_.stats.image) CheckImages(*now_.stats.image);
    CheckContent();
    CheckRest(Drop::kMalformed);
    CheckSequence();
    for (const DropReason& row : AllDropReasons()) CheckRest(row.drop);
  }

 private:
  // Its cause needs no values, or the endpoint's error has them, or it was long ago.
  void CheckRest(Drop reason) {
    const uint64_t count = now_.Drops(reason);
    const bool is_loss = ReasonOf(reason).LosesData(status_.config.transport);
    const bool is_news = count != watch_.before.Drops(reason) || !now_.has_had_frames();
    if (count == 0 || !(is_loss || (is_news && !weighed_.contains(reason))) ||
        !reported_.insert(reason).second)
      return;
    const DropReason& row = ReasonOf(reason);
    report_.Add("drops", kWarning,
                absl::StrFormat("%d packets were dropped as %s%s; %s", count, row.name,
                                is_loss ? ", and their data is lost" : "", row.advice));
  }

  // A problem if no frame has come since, and no news if it was long ago or before the last reset.
  Severity Weigh(const Sighting& last) const {
    if (last.time_ns < status_.reset_time_ns) return kOk;
    const bool recent = now_.time_ns - last.time_ns < kRecentNs;
    if (!recent && now_.has_had_frames()) return kOk;
    return last.time_ns > now_.stats.last_frame_ns && watch_.frames() == 0 ? kProblem : kWarning;
  }

  void Explain(const char* check, Drop reason, const std::string& text,
               Severity at_most = kProblem) {
    weighed_.insert(reason);
    const Sighting last = now_.LastDrop(reason);
    if (const Severity severity = std::min(Weigh(last), at_most); severity != kOk) {
      reported_.insert(reason);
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
    const Sighting stray = now_.LastDrop(Drop::kOutOfSequence);
    const int32_t lead = Distance(Psn::Truncate(stray.value >> 32), Psn::Truncate(stray.value));
    const char* const where = now_.OwnDrops() > 0 ? "here, as above, or on the way" : "on the way";
    const bool is_stuck = stray.value != 0 && Weigh(stray) == kProblem;
    if (stray.value != 0 &&
        stray.time_ns - now_.LastDrop(Drop::kNoReceivePosted).time_ns < kRnrWaitNs) {
      // They were in flight behind one that was told to wait.
      weighed_.insert(Drop::kOutOfSequence);
    } else if (is_stuck && (now_.stats.engine.psn_mismatch || lead < 0 || lead > kWidestWindow)) {
      const bool may_be_loss = lead > 0 && lead <= kWidestWindow;
      Explain("stale_psn", Drop::kOutOfSequence,
              psns(Drop::kOutOfSequence) +
                  "; connect with the PSN that it sends next, or reset both sides" +
                  (may_be_loss ? "; or, if it did start at the one that is due, look for a hop "
                                 "with a smaller MTU"
                               : ""));
    } else if (is_stuck) {
      Explain("packet_loss", Drop::kOutOfSequence,
              absl::StrFormat(
                  "%s, so the packet that is due is lost %s; if it is a large one, look for a "
                  "hop with a smaller MTU",
                  psns(Drop::kOutOfSequence), where));
    } else {
      Explain("packet_loss", Drop::kOutOfSequence,
              absl::StrFormat("packets come out of order, so some are lost %s", where), kWarning);
    }
    Explain("packet_loss", Drop::kMissingPacket,
            absl::StrFormat("packets are lost %s, and UC repeats none", where), kWarning);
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
    weighed_.insert({Drop::kNotConnected, Drop::kNoReceivePosted, Drop::kWrongSource});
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
      reported_.insert(Drop::kTooLarge);
      report_.Add("too_large", watch_.frames() > 0 || now_.has_had_frames() ? kWarning : kProblem,
                  absl::StrFormat("datagrams have up to %d bytes, and %s",
                                  now_.stats.longest_too_large, larger));
    }
    const Sighting& size = now_.stats.engine.wrong_size;
    if (const Severity severity = Weigh(size); severity != kOk) {
      reported_.insert(Drop::kInvalidRequest);
      report_.Add(
          "mtu", severity,
          absl::StrFormat("the peer sends packets of %d bytes, and the path MTU is %d; give "
                          "both sides the same MTU (remote.mtu_bytes)",
                          size.value, status_.path_mtu_bytes));
    }
  }

  void CheckImages(const ImageStats& images) {
    weighed_.insert(Drop::kDuplicate);
    if (images.last_fault.empty()) return;
    reported_.insert({Drop::kUnmatchedPacket, Drop::kMisfitPacket});
    const bool stops_all = !now_.has_had_frames() ||
                           (images.last_fault_ns > watch_.before.time_ns && watch_.frames() == 0);
    report_.Add(
        "unfit_packet", stops_all ? kProblem : kWarning,
        absl::StrFormat("%d packets do not fit the image's description. In the last, %s, %s; check "
                        "the profile and its parameters against the sender",
                        now_.Drops(Drop::kUnmatchedPacket) + now_.Drops(Drop::kMisfitPacket),
                        now_.Ago(images.last_fault_ns), images.last_fault));
  }

  void CheckOverflow() {
    reported_.insert(Drop::kSocketOverflow);
    const uint64_t count = now_.Drops(Drop::kSocketOverflow);
    if (count == 0) return;
    const bool could_rise = !status_.settings.has_priority;
    report_.Add(
        "socket_overflow", kWarning,
        absl::StrFormat("the socket's buffer has overflowed %d times, %d of them just now; %s%s",
                        count, count - watch_.before.Drops(Drop::kSocketOverflow),
                        ReasonOf(Drop::kSocketOverflow).advice,
                        could_rise ? ", or real-time priority with `rdmad --priority=10`" : ""));
  }

  const Watch& watch_;
  const Observation& now_;
  const EndpointStatus& status_;
  Report& report_;
  // Those that a check of their own has looked at, and those that have a finding.
  std::set<Drop> weighed_;
  std::set<Drop> reported_;
};

}  // namespace

void CheckPackets(const Watch& watch, Report& report) { DropChecks(watch, report).Run(); }

}  // namespace rdmad::diagnosis

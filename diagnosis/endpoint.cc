#include "diagnosis/endpoint.h"

#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "dataplane/endpoint_status.h"
#include "diagnosis/losses.h"
#include "diagnosis/packets.h"
#include "diagnosis/path.h"
#include "diagnosis/port.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {
namespace {

// The error has the values. This finds the word for it.
const char* KindOfError(const Observation& now) {
  const auto since_reset = [&](const Sighting& last) {
    return last.time_ns >= now.status.reset_time_ns;
  };
  if (since_reset(now.LastDrop(Drop::kWrongRkey))) return "wrong_rkey";
  if (since_reset(now.stats.engine.wrong_size)) return "mtu";
  if (IsOversizedError(now.status.error)) return "too_large";
  return IsSilentPeerError(now.status.error) ? "unreachable_peer" : "error";
}

void CheckState(const Observation& now, Report& report) {
  const EndpointStatus& status = now.status;
  if (!status.error.ok())
    report.Add(KindOfError(now), kProblem, std::string(status.error.message()));
  if (const v1::Link& link = now.link; !link.error().empty()) {
    report.Add("link", status.state == EndpointState::kReadyToSend ? kWarning : kProblem,
               "the link to " + link.target() + " is not up: " + link.error());
  }
  if (status.state == EndpointState::kStopped) {
    report.Add("stopped", kProblem,
               "the endpoint is stopped for good; delete it, and create it again");
  } else if (status.error.ok() && !status.remote && !status.config.captures_udp()) {
    const Sighting early = now.LastDrop(Drop::kNotConnected);
    report.Add("not_connected", kProblem,
               absl::StrFormat(
                   "the endpoint has no peer%s; %s",
                   early.time_ns > 0 ? ", and a packet came for it " + now.Ago(early.time_ns) : "",
                   now.link.kind() != v1::Link::KIND_UNSPECIFIED
                       ? "its link waits for one at " + now.link.target()
                       : "connect it"));
  }
}

void CheckReaders(const Watch& watch, Report& report) {
  for (const ReaderStats& reader : watch.now.stats.readers) {
    if (!reader.blocking) continue;
    report.Add("blocked_reader", watch.frames() == 0 ? kProblem : kWarning,
               absl::StrFormat("reader %s holds %s, and %s; let it read, or delete it "
                               "with `rdmactl delete --reader`",
                               Quote(reader.name),
                               reader.pending == watch.now.status.settings.slots.count
                                   ? absl::StrFormat("all %d slots", reader.pending)
                                   : "the page that the sender needs next",
                               reader.group && reader.attached
                                   ? absl::StrFormat("has %d members", reader.group->members.size())
                               : reader.attached ? "is attached from " + Printable(reader.client)
                                                 : "nothing is attached to it"));
  }
}

void CheckSilence(const Observation& now, Report& report) {
  const EndpointStatus& status = now.status;
  const std::optional<int64_t> packet_ns = now.stats.engine.last_packet_ns;
  const int64_t frame_ns = now.stats.last_frame_ns;
  const std::string frame =
      frame_ns > 0 ? "the last frame came " + now.Ago(frame_ns) : "no frame has come";
  if (!packet_ns) {
    report.Add("last_packet", kUnknown, "the time of the last packet is unknown; " + frame);
  } else {
    report.Add(
        "last_packet", kOk,
        (*packet_ns > 0 ? "the last packet came " + now.Ago(*packet_ns) : "no packet has come") +
            ", and " + frame);
  }
  if (now.has_had_frames() || now.stats.sent_count + now.stats.read_byte_count > 0 ||
      packet_ns >= status.reset_time_ns ||
      std::ranges::any_of(now.stats.destination_frames,
                          [&](uint64_t count) { return now.stats.image && count > 0; })) {
    return;
  }
  if (status.config.captures_udp()) {
    report.Add(
        "silence", kWarning,
        "no datagram has come; check the sender's destination, the firewall, and for a group "
        "the interface and the switch");
  } else if (status.remote) {
    report.Add("silence", kWarning,
               absl::StrFormat(
                   "nothing has come; check that the peer sends to %s, UDP port %d, QPN "
                   "%d, and that no firewall is in the way",
                   status.local.gid.ToIpString(), status.local.udp_port, status.local.qpn.value()));
  }
}

}  // namespace

v1::Diagnosis DiagnoseEndpoint(const Watch& watch) {
  const Observation& now = watch.now;
  Report report;
  CheckState(now, report);
  CheckPath(watch, report);
  CheckReaders(watch, report);
  CheckRnr(watch, report);
  CheckPackets(watch, report);
  CheckWholePort(watch, report);
  CheckFrames(watch, report);
  CheckSilence(now, report);
  v1::Diagnosis diagnosis = std::move(report).Conclude(
      absl::StrFormat("nothing is wrong here: %.0f frames a second arrive, and %.0f are sent",
                      watch.PerSecond(watch.frames()), watch.PerSecond(watch.sends())));

  using google::protobuf::util::TimeUtil;
  if (const int64_t time = now.stats.engine.last_packet_ns.value_or(0)) {
    *diagnosis.mutable_last_packet_time() = TimeUtil::NanosecondsToTimestamp(time);
  }
  if (const int64_t time = now.stats.last_frame_ns) {
    *diagnosis.mutable_last_frame_time() = TimeUtil::NanosecondsToTimestamp(time);
  }
  diagnosis.mutable_nic_counters()->insert(now.nic_counters.begin(), now.nic_counters.end());
  return diagnosis;
}

v1::Diagnosis DiagnoseWaiting(const std::string& why) {
  Report report;
  report.Add("waiting", kProblem, "the endpoint will be made when it can be: " + why);
  return std::move(report).Conclude("");
}

}  // namespace rdmad::diagnosis

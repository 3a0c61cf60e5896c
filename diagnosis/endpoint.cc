#include "diagnosis/endpoint.h"

#include <google/protobuf/util/time_util.h>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "dataplane/endpoint_status.h"
#include "diagnosis/packets.h"
#include "diagnosis/report.h"
#include "diagnosis/route.h"

namespace rdmad::diagnosis {
namespace {

uint32_t PacketBytes(const EndpointStatus& status) {
  return std::min(status.path_mtu_bytes, status.port_max_message_bytes) +
         LinkOverheadBytes(status.local.gid);
}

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

void CheckNeighbour(const Route& route, const Gid& peer, Report& report) {
  const std::string hop = route.gateway.value_or(peer).ToIpString();
  switch (route.neighbour) {
    case Route::Neighbour::kNotNeeded:
      return;
    case Route::Neighbour::kNotAsked:
      return report.Add(
          "neighbour", kUnknown,
          "whether " + hop + " answers is unknown, since nothing has gone to it lately");
    case Route::Neighbour::kSilent:
      return report.Add(
          "unreachable_peer", kProblem,
          absl::StrFormat("%s does not answer ARP or neighbour discovery on %s; check "
                          "that it is on, and its cable, VLAN and address",
                          hop, route.interface));
    case Route::Neighbour::kKnown:
      return report.Add("neighbour", kOk, hop + " is at " + route.mac);
  }
}

void CheckPath(const Observation& now, Report& report) {
  const EndpointStatus& status = now.status;
  if (!status.remote) return;
  if (status.local.lid != 0) {
    return report.Add("route", kUnknown, "the route is the subnet manager's; try ibtracert");
  }
  const std::string from = status.local.gid.ToIpString();
  const std::string to = status.remote->gid.ToIpString();
  const auto found = FindRoute(status.local.gid, status.remote->gid, now.interface);
  if (!found.ok()) return report.Add("route", kUnknown, std::string(found.status().message()));
  if (!*found) {
    return report.Add("unreachable_peer", kProblem,
                      absl::StrFormat("there is no route from %s to %s; check `ip route`, and that "
                                      "the interface is up and has that address",
                                      from, to));
  }
  const Route& route = **found;
  report.Add("route", kOk,
             absl::StrFormat("from %s to %s on %s%s", from, to, route.interface,
                             route.gateway ? " through " + route.gateway->ToIpString() : ""));
  CheckNeighbour(route, status.remote->gid, report);
  const bool fits = PacketBytes(status) <= route.mtu_bytes;
  report.Add("mtu", fits ? kOk : kProblem,
             absl::StrFormat(
                 "the path MTU of %d needs packets of %d bytes, and the route carries %d%s",
                 status.path_mtu_bytes, PacketBytes(status), route.mtu_bytes,
                 fits ? "" : "; raise the link's MTU, or lower options.mtu_bytes on both sides"));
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
                               reader.attached ? "is attached from " + Printable(reader.client)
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
      packet_ns >= status.reset_time_ns) {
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
  CheckPath(now, report);
  CheckReaders(watch, report);
  CheckPackets(watch, report);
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

}  // namespace rdmad::diagnosis

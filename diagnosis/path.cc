#include "diagnosis/path.h"

#include <net/ethernet.h>

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "net/routes.h"

namespace rdmad::diagnosis {
namespace {

// The interfaces that its packets come on, as far as they are known.
std::set<std::string> InterfacesOf(const Observation& now) {
  const EndpointSettings& settings = now.status.settings;
  std::set<std::string> names(now.stats.engine.joined_on.begin(), now.stats.engine.joined_on.end());
  // Otherwise the address is only that of the route to a group.
  if (!settings.interface.empty())
    names.insert(now.interface ? now.interface->name : settings.interface);
  for (const Destination& destination : settings.destinations) {
    if (destination.address.is_group() || destination.address.is_any()) continue;
    const auto link = FindInterface(destination.address.host, destination.zone);
    if (link.ok() && *link) names.insert((*link)->name);
  }
  names.erase("");
  return names;
}

void CheckInterface(const std::string& name, Severity if_dark, Report& report) {
  const absl::StatusOr<std::optional<NetworkInterface>> link = InterfaceNamed(name);
  if (!link.ok()) return report.Add("interface", kUnknown, std::string(link.status().message()));
  const char* const fault = !*link            ? "is gone; make it again, or load its driver"
                            : !(*link)->is_up ? "is down; bring it up with `ip link set`"
                            : !(*link)->has_carrier
                                ? "has no carrier; check the cable, and what is at its other end"
                                : nullptr;
  report.Add(
      "interface", fault != nullptr ? if_dark : kOk,
      absl::StrFormat("interface %s %s", Printable(name), fault != nullptr ? fault : "is up"));
}

void CheckAddress(const Gid& address, const std::string& zone, Severity if_gone, Report& report) {
  if (!IsNotYet(OwnInterface("address", address, zone).status())) return;
  report.Add("address", if_gone, std::string(AddressGone(address).message()));
}

void CheckListening(const Observation& now, Severity if_deaf, Report& report) {
  const std::vector<Destination>& destinations = now.status.settings.destinations;
  const std::vector<std::string>& joined_on = now.stats.engine.joined_on;
  std::set<Gid> seen;
  for (size_t i = 0; i < destinations.size(); ++i) {
    const UdpAddress& to = destinations[i].address;
    if (to.is_any() || !seen.insert(to.host).second) continue;
    if (!to.is_group()) {
      CheckAddress(to.host, destinations[i].zone, if_deaf, report);
    } else if (i < joined_on.size() && joined_on[i].empty()) {
      return report.Add(
          "group", if_deaf,
          absl::StrFormat(
              "%s is not joined, since its interface is gone; it will be when that is back",
              destinations[i].ToString()));
    }
  }
}

// Returns whether the filter drops what `source` sends to `interface`. It refuses ARP too.
bool CheckReversePath(const Gid& own, const Gid& source, const std::string& interface,
                      Severity severity, Report& report) {
  const ReversePathFilter filter = ReversePathFilterOf(interface);
  if (!source.IsIpv4() || filter == ReversePathFilter::kOff) return false;
  const absl::StatusOr<std::optional<Route>> back = FindRoute(own, source);
  if (!back.ok() || (*back && ((*back)->is_local || filter == ReversePathFilter::kLoose ||
                               (*back)->interface.name == interface))) {
    return false;
  }
  report.Add("rp_filter", severity,
             absl::StrFormat(
                 "rp_filter drops what comes from %s on %s, since %s; add a route to it by that "
                 "interface, or set net.ipv4.conf.all.rp_filter and that interface's to 0",
                 source.ToIpString(), Printable(interface),
                 *back ? "the route back leaves by " + Printable((*back)->interface.name)
                       : "there is no route back"));
  return true;
}

void CheckSenders(const Watch& watch, const std::set<std::string>& interfaces, Severity if_deaf,
                  Report& report) {
  const Observation& now = watch.now;
  const std::vector<Destination>& destinations = now.status.settings.destinations;
  const std::vector<std::string>& joined_on = now.stats.engine.joined_on;
  for (size_t i = 0; i < std::min(destinations.size(), joined_on.size()); ++i) {
    const std::optional<Gid>& source = destinations[i].source;
    if (source && !joined_on[i].empty() &&
        CheckReversePath({}, *source, joined_on[i], if_deaf, report))
      return;
  }
  const uint64_t dropped = now.ip_drops.reverse_path - now.stats.engine.reverse_path_drops_before;
  const bool filters = std::ranges::any_of(interfaces, [](const std::string& name) {
    return ReversePathFilterOf(name) != ReversePathFilter::kOff;
  });
  // Linux counts only some of what it filters.
  if (dropped == 0 && (!filters || now.has_had_frames())) return;
  report.Add("rp_filter", dropped > 0 && watch.frames() == 0 ? kWarning : kUnknown,
             absl::StrFormat("whether rp_filter drops the sender's datagrams is unknown; it has "
                             "counted %d on this host "
                             "since the endpoint was made. The sender needs a route back by the "
                             "interface that it comes on",
                             dropped));
}

void CheckEachHears(const Observation& now, Report& report) {
  const std::vector<Destination>& destinations = now.status.settings.destinations;
  const std::vector<uint64_t>& frames = now.stats.destination_frames;
  const auto silent = std::ranges::count(frames, 0);
  if (silent == 0 || silent == std::ssize(frames) || frames.size() != destinations.size()) return;
  report.Add(
      "silent_destination", now.stats.image ? kProblem : kWarning,
      absl::StrFormat("%d of %d destinations have had no datagram, first %s; check their "
                      "senders, the firewall, rp_filter, and for a group the switch",
                      silent, frames.size(),
                      destinations[std::ranges::find(frames, 0) - frames.begin()].ToString()));
}

void CheckNics(const Observation& now, const std::set<std::string>& interfaces, Report& report) {
  const bool hears_all =
      std::ranges::any_of(now.status.settings.destinations,
                          [](const Destination& one) { return one.address.is_any(); });
  for (const auto& [name, before] : now.stats.engine.nic_losses_before) {
    const auto lost = now.ip_drops.in_nics.find(name);
    if (lost == now.ip_drops.in_nics.end() || lost->second <= before ||
        !(hears_all || interfaces.contains(name)))
      continue;
    report.Add("nic_drops", kWarning,
               absl::StrFormat("%s has lost %d packets since the endpoint was made, though perhaps "
                               "those of other programs; see `ethtool -S` for why, and enlarge its "
                               "ring with `ethtool -G`, or check the cable",
                               Printable(name), lost->second - before));
  }
}

void CheckReassembly(const Watch& watch, Report& report) {
  const Observation& now = watch.now;
  const uint64_t failed =
      now.ip_drops.failed_reassemblies - now.stats.engine.failed_reassemblies_before;
  // Linux waits 30 s for a fragment before it counts a failure.
  const uint64_t waiting =
      std::min(watch.before.unfinished_reassemblies, now.unfinished_reassemblies);
  if (failed == 0 && waiting <= (watch.frames() > 0 ? 1 : 0)) return;
  report.Add(
      "reassembly", kWarning,
      absl::StrFormat(
          "this host has given up on %d datagrams whose IP fragments did not all come, and %d "
          "wait for theirs, though perhaps for other programs; raise the MTU on the whole path, "
          "or net.ipv4.ipfrag_high_thresh",
          failed, waiting));
}

void CheckNeighbour(const Route& route, const Gid& peer, Report& report) {
  if (!route.interface.has_neighbours) return;
  const Gid next = route.gateway.value_or(peer);
  const std::string hop = next.ToIpString();
  const Neighbour neighbour = FindNeighbour(route.interface.index, next).value_or(Neighbour());
  switch (neighbour.state) {
    case Neighbour::State::kNotAsked:
      return report.Add(
          "neighbour", kUnknown,
          "whether " + hop + " answers is unknown, since nothing has gone to it lately");
    case Neighbour::State::kSilent:
      return report.Add(
          "unreachable_peer", kProblem,
          absl::StrFormat("%s does not answer ARP or neighbour discovery on %s; check "
                          "that it is on, and its cable, VLAN and address",
                          hop, Printable(route.interface.name)));
    case Neighbour::State::kKnown:
      return report.Add("neighbour", kOk, hop + " is at " + neighbour.mac);
  }
}

void CheckPacketSize(const Observation& now, const Route& route, Report& report) {
  const EndpointStatus& status = now.status;
  const uint32_t packet_bytes = std::min(status.path_mtu_bytes, status.port_max_message_bytes) +
                                LinkOverheadBytes(status.local.gid);
  const std::string sizes =
      absl::StrFormat("the path MTU of %d needs packets of %d bytes, and the route carries %d",
                      status.path_mtu_bytes, packet_bytes, route.mtu_bytes);
  if (packet_bytes > route.mtu_bytes) {
    report.Add("mtu", kProblem,
               sizes + "; raise the link's MTU, or lower options.mtu_bytes on both sides");
  } else if (packet_bytes > ETHERMTU && IsSilentPeerError(status.error)) {
    report.Add(
        "mtu", kWarning,
        sizes +
            ", but a switch on the way may carry less, and would not say so; if small messages "
            "pass, raise its MTU, or lower options.mtu_bytes on both sides");
  } else {
    report.Add("mtu", kOk, sizes);
  }
}

// The way that the endpoint's own packets take.
absl::StatusOr<std::optional<Route>> RouteToPeer(const Observation& now) {
  const Gid& from = now.status.local.gid;
  const Gid& to = now.status.remote->gid;
  if (!now.interface) return FindRoute(from, to);
  if (to.IsLinkLocal()) return FindRoute(from, to, now.interface->index);
  RDMAD_ASSIGN_OR_RETURN(const uint32_t egress, ChooseEgress(from, to, *now.interface));
  return FindRoute(from, to, egress);
}

void CheckRoute(const Watch& watch, Report& report) {
  const Observation& now = watch.now;
  const Gid& peer = now.status.remote->gid;
  const std::string from = now.status.local.gid.ToIpString();
  const auto found = RouteToPeer(now);
  if (!found.ok()) return report.Add("route", kUnknown, std::string(found.status().message()));
  if (!*found) {
    return report.Add("unreachable_peer", kProblem,
                      absl::StrFormat("there is no route from %s to %s; check `ip route`, and that "
                                      "the interface is up and has that address",
                                      from, peer.ToIpString()));
  }
  const Route& route = **found;
  const std::string way = absl::StrFormat(
      "from %s to %s on %s%s", from, peer.ToIpString(), Printable(route.interface.name),
      route.gateway ? " through " + route.gateway->ToIpString() : "");
  if (!now.is_soft() && !route.is_local && now.interface &&
      now.interface->index != route.interface.index) {
    report.Add(
        "route", kWarning,
        absl::StrFormat(
            "the route is %s, but the device can send only on %s; add a route by that interface",
            way, Printable(now.interface->name)));
  } else {
    report.Add("route", kOk, way);
  }
  if (watch.frames() == 0 && !route.is_local) {
    CheckReversePath(now.status.local.gid, peer, route.interface.name,
                     now.is_soft() ? kProblem : kWarning, report);
  }
  CheckNeighbour(route, peer, report);
  CheckPacketSize(now, route, report);
}

}  // namespace

void CheckPath(const Watch& watch, Report& report) {
  const Observation& now = watch.now;
  const EndpointStatus& status = now.status;
  if (status.local.lid != 0) {
    return report.Add("route", kUnknown, "the route is the subnet manager's; try ibtracert");
  }
  // With several destinations, frames may come all the same.
  const Severity if_deaf = watch.frames() == 0 ? kProblem : kWarning;
  const std::set<std::string> interfaces = InterfacesOf(now);
  for (const std::string& name : interfaces) CheckInterface(name, if_deaf, report);
  if (!status.config.captures_udp()) {
    if (now.is_soft() || !status.local.gid.IsLinkLocal())
      CheckAddress(status.local.gid, "", if_deaf, report);
    if (status.remote) CheckRoute(watch, report);
  } else if (status.state == EndpointState::kReadyToReceive) {
    CheckListening(now, if_deaf, report);
    if (now.is_soft()) {
      CheckNics(now, interfaces, report);
      CheckSenders(watch, interfaces, if_deaf, report);
      CheckReassembly(watch, report);
    }
    CheckEachHears(now, report);
  }
}

}  // namespace rdmad::diagnosis

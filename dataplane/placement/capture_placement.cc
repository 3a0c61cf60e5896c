#include "dataplane/placement/capture_placement.h"

#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "base/udp_headers.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/port_selection.h"
#include "dataplane/engines/verbs/raw_port.h"
#include "dataplane/engines/work.h"
#include "dataplane/settings/images.h"
#include "dataplane/settings/slots.h"
#include "net/routes.h"

namespace rdmad {
namespace {

// Where the datagrams arrive.
struct Arrival {
  Gid address;
  // Absent for a destination like 0.0.0.0, and where the route chooses.
  std::optional<NetworkInterface> link;
  std::string zone;
  // Whether the routing table is to choose each group's interface.
  bool by_route = false;
};

absl::StatusOr<Arrival> FindArrival(std::span<const Destination> destinations, Place place) {
  std::optional<Gid> first_group;
  for (const Destination& destination : destinations) {
    const UdpAddress& to = destination.address;
    if (to.is_group() && destination.zone.empty()) {
      first_group = first_group.value_or(to.host);
    } else if (to.is_group() && if_nametoindex(destination.zone.c_str()) == 0) {
      return AboutField("destinations", NotYet(absl::FailedPreconditionError(absl::StrFormat(
                                            "cannot join %s, since this host has no such "
                                            "interface; `ip link` lists those that there are",
                                            destination.ToString()))));
    } else if (!to.is_group() && !to.is_any()) {
      RDMAD_RETURN_IF_ERROR(OwnInterface("destination", to.host, destination.zone).status());
      if (!place.address) place = {.address = to.host, .zone = destination.zone};
    }
  }
  if (place.address) {
    RDMAD_ASSIGN_OR_RETURN(NetworkInterface link,
                           OwnInterface("address", *place.address, place.zone));
    return Arrival{.address = *place.address, .link = std::move(link), .zone = place.zone};
  }
  if (!first_group) {
    const bool is_ipv4 = destinations.front().address.host.IsIpv4();
    return Arrival{.address = is_ipv4 ? Gid::FromIpv4(INADDR_ANY) : Gid()};
  }
  const std::optional<Gid> routed = RouteSource(*first_group);
  if (!routed) {
    return AboutField("destinations", NotYet(absl::FailedPreconditionError(absl::StrFormat(
                                          "this host has no route to group %s, so nothing says "
                                          "which interface to join it on; give "
                                          "that interface's address",
                                          first_group->ToIpString()))));
  }
  return Arrival{.address = *routed, .by_route = true};
}

// Where a NIC has RoCE on, the sockets of that port get nothing.
absl::Status CheckNoneIsRoce(std::span<const Destination> destinations) {
  for (const Destination& destination : destinations) {
    if (destination.address.port != kRoceUdpPort) continue;
    RDMAD_RETURN_IF_ERROR(
        verbs::CheckSocketGetsRoce(verbs::ListDevices(), destination.address.host));
  }
  return absl::OkStatus();
}

// Why no device could capture these, or empty.
std::string WhyNotSteerable(std::span<const Destination> destinations, const Arrival& arrival) {
  for (const Destination& destination : destinations) {
    const UdpAddress& to = destination.address;
    if (!to.host.IsIpv4() || !arrival.address.IsIpv4()) return "a device captures only IPv4";
    if (!destination.zone.empty())
      return "a device needs the address of the interface to capture on";
    if (to.is_group()) continue;
    if (to.is_any()) return "a device cannot capture " + to.ToString();
    const auto link = FindInterface(to.host).value_or(std::nullopt);
    if (!link || link->name != arrival.link->name) return "the destinations span interfaces";
  }
  // A route's source address may belong to another interface than the route's own.
  return arrival.by_route ? "a device needs the address of the interface to capture on" : "";
}

// Where a destination may be reached through any interface, all of them count.
absl::StatusOr<uint32_t> LongestDatagram(std::span<const Destination> destinations,
                                         const Arrival& arrival) {
  uint32_t mtu_bytes = 0;
  for (const Destination& destination : destinations) {
    const UdpAddress& to = destination.address;
    if (to.is_any() || !arrival.link || !destination.zone.empty()) {
      RDMAD_ASSIGN_OR_RETURN(mtu_bytes, LargestMtuOfHost());
      break;
    }
    if (to.is_group()) {
      mtu_bytes = std::max(mtu_bytes, arrival.link->mtu_bytes);
    } else {
      RDMAD_ASSIGN_OR_RETURN(const NetworkInterface link, OwnInterface("destination", to.host));
      mtu_bytes = std::max(mtu_bytes, link.mtu_bytes);
    }
  }
  constexpr uint32_t kHeaderBytes = sizeof(iphdr) + sizeof(udphdr);
  return std::clamp<uint32_t>(mtu_bytes, kHeaderBytes, IP_MAXPACKET) - kHeaderBytes;
}

// A frame that overflows its receive would break the queue pair, so a slot takes all that the port
// carries, on any VLAN.
uint32_t RawReceiveBytes(uint64_t slot_bytes, uint32_t port_mtu_bytes) {
  const uint64_t wanted =
      std::min<uint64_t>(sizeof(iphdr) + sizeof(udphdr) + slot_bytes, IP_MAXPACKET);
  return kEthernetLeadBytes + udp::kLongestEthernetHeaderBytes +
         std::max<uint64_t>(wanted, port_mtu_bytes);
}

absl::StatusOr<verbs::RawPort> FindCapturingPort(const EndpointConfig& config,
                                                 std::span<const verbs::DeviceInfo> devices,
                                                 const Arrival& arrival) {
  if (config.engine == Engine::kSoft)
    return verbs::RawPort{.lack = "the soft engine was asked for"};
  if (devices.empty()) return verbs::RawPort{.lack = "this host has no RDMA device"};
  if (std::string why = WhyNotSteerable(config.destinations, arrival); !why.empty()) {
    return verbs::RawPort{.lack = std::move(why)};
  }
  // Without a device there, rdma_cm need not even be installed.
  const std::string interface = arrival.link->has_exact_address ? arrival.link->name : "";
  RDMAD_ASSIGN_OR_RETURN(const std::optional<LocalPort> port,
                         verbs::SelectPort(devices, {.address = arrival.address}, interface));
  if (!port)
    return verbs::RawPort{.lack = "no RoCE device has the address " + arrival.address.ToIpString()};
  RDMAD_ASSIGN_OR_RETURN(verbs::RawPort raw, verbs::FindRawPort(arrival.address));
  raw.bits_per_second = port->bits_per_second;
  raw.most_receives = port->most_receives;
  return raw;
}

}  // namespace

absl::StatusOr<Placement> PlaceCapture(const EndpointConfig& config) {
  std::vector<verbs::DeviceInfo> devices;
  if (config.engine != Engine::kSoft) devices = verbs::ListDevices();
  Place place = config.place;
  if (config.place.names_device()) {
    RDMAD_ASSIGN_OR_RETURN(const auto named, verbs::SelectPort(devices, config.place, ""));
    if (named) place.address = named->gid;
  }
  RDMAD_ASSIGN_OR_RETURN(const Arrival arrival, FindArrival(config.destinations, place));
  RDMAD_ASSIGN_OR_RETURN(const verbs::RawPort raw, FindCapturingPort(config, devices, arrival));

  Placement placement{
      .port = {.gid = arrival.address, .zone = arrival.zone, .destinations = config.destinations}};
  LocalPort& port = placement.port;
  if (raw.lack.empty()) {
    placement.engine = Engine::kVerbs;
    placement.reason = absl::StrFormat("RDMA device %s has the address %s", Printable(raw.device),
                                       arrival.address.ToIpString());
    RDMAD_ASSIGN_OR_RETURN(const uint32_t port_mtu_bytes, LargestMtuOfPort(*arrival.link));
    placement.datagram_bytes = port_mtu_bytes - sizeof(iphdr) - sizeof(udphdr);
    placement.receive_bytes =
        RawReceiveBytes(config.image ? PacketBytesOf(config, placement.datagram_bytes)
                                     : SlotBytesOf(config, placement.datagram_bytes),
                        port_mtu_bytes);
    port.interface = arrival.link->name;
    port.mac = arrival.link->mac;
    port.device = raw.device;
    port.port_number = raw.number;
    port.bits_per_second = raw.bits_per_second;
    port.most_receives = raw.most_receives;
  } else if (config.engine == Engine::kVerbs) {
    return AboutField(
        "engine",
        Unsupported(absl::FailedPreconditionError(absl::StrFormat(
            "the verbs engine was asked for, but %s; leave the engine out, and sockets do the work",
            raw.lack))));
  } else {
    RDMAD_RETURN_IF_ERROR(AboutField("destinations", CheckNoneIsRoce(config.destinations)));
    placement.has_image_sockets = config.image.has_value();
    placement.reason = raw.lack + ", so sockets do the work";
    if (arrival.link) port.interface = arrival.link->name;
    RDMAD_ASSIGN_OR_RETURN(placement.datagram_bytes, LongestDatagram(config.destinations, arrival));
  }
  if (std::ranges::any_of(config.destinations, [](const Destination& one) {
        return one.address.is_group() && one.zone.empty();
      })) {
    placement.reason += port.interface.empty()
                            ? "; with no address given, groups are joined on the route to them"
                            : "; groups are joined on " + Printable(port.interface);
  }
  return placement;
}

}  // namespace rdmad

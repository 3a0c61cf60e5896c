#include "dataplane/placement/placement.h"

#include <netinet/in.h>

#include <bit>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/soft/device.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/port_selection.h"
#include "dataplane/memory/numa.h"
#include "dataplane/placement/capture_placement.h"
#include "dataplane/placement/resolved_names.h"
#include "dataplane/settings/config_checks.h"
#include "net/interfaces.h"

namespace rdmad {
namespace {

absl::StatusOr<Placement> PlaceOnSoft(const EndpointConfig& config, std::string reason) {
  const Gid address = config.place.address.value_or(Gid::FromIpv4(htonl(INADDR_LOOPBACK)));
  RDMAD_ASSIGN_OR_RETURN(
      LocalPort port,
      soft::DescribePort(address, config.udp_port.value_or(kRoceUdpPort), config.place.zone));
  if (config.engine == Engine::kSoft && port.udp_port == kRoceUdpPort) {
    RDMAD_RETURN_IF_ERROR(
        AboutField("engine", verbs::CheckSocketGetsRoce(verbs::ListDevices(), address)));
  }
  return Placement{.engine = Engine::kSoft, .port = std::move(port), .reason = std::move(reason)};
}

absl::StatusOr<Placement> PlaceOnVerbs(const EndpointConfig& config, LocalPort port) {
  const std::string device = Printable(port.device);
  // 0 asks for any port, and the device's is as good as any.
  if (config.udp_port.value_or(0) != 0 && config.udp_port != kRoceUdpPort) {
    return InvalidField(
        "options.udp_port",
        absl::StrFormat("options.udp_port is %d, but RDMA device %s can use only %d; leave it out, "
                        "or ask for the soft engine",
                        *config.udp_port, device, kRoceUdpPort));
  }
  if (const std::string_view setting = SoftOnlySetting(config); !setting.empty()) {
    return InvalidField(
        setting,
        absl::StrFormat(
            "RDMA device %s cannot be given %s; leave that out, or ask for the soft engine", device,
            setting));
  }
  RDMAD_ASSIGN_OR_RETURN(const auto link, InterfaceNamed(port.interface));
  // irdma's MTU leaves no room for the headers.
  if (const uint32_t overhead = LinkOverheadBytes(port.gid);
      link && link->mtu_bytes >= kMinMtu + overhead) {
    port.mtu_bytes = std::min(port.mtu_bytes, std::bit_floor(link->mtu_bytes - overhead));
  }
  std::string reason = absl::StrFormat(
      "RDMA device %s %s", device,
      config.place.address          ? "has the address " + config.place.address->ToIpString()
      : config.place.names_device() ? "was asked for"
                                    : "has the first usable port, and no address was given");
  return Placement{.engine = Engine::kVerbs, .port = std::move(port), .reason = std::move(reason)};
}

absl::StatusOr<std::optional<LocalPort>> FindPort(std::span<const verbs::DeviceInfo> devices,
                                                  Place request) {
  std::optional<NetworkInterface> link;
  if (request.address && !devices.empty()) {
    RDMAD_ASSIGN_OR_RETURN(link, FindInterface(*request.address, request.zone));
    if (link && link->infiniband_gid) request.address = link->infiniband_gid;
  }
  RDMAD_ASSIGN_OR_RETURN(
      std::optional<LocalPort> port,
      verbs::SelectPort(devices, request, link && link->has_exact_address ? link->name : ""));
  if (port && link) port->partition_key = link->partition_key;
  return port;
}

absl::StatusOr<Placement> ChooseEngine(const EndpointConfig& config) {
  if (config.engine == Engine::kSoft) return PlaceOnSoft(config, "the soft engine was asked for");

  const std::vector<verbs::DeviceInfo> devices = verbs::ListDevices();
  RDMAD_ASSIGN_OR_RETURN(std::optional<LocalPort> port, FindPort(devices, config.place));
  if (port) return PlaceOnVerbs(config, *std::move(port));

  const std::string reason = devices.empty()        ? "this host has no RDMA device"
                             : config.place.address ? "no RDMA device has the address " +
                                                          config.place.address->ToIpString()
                                                    : "no RDMA device has an address";
  if (config.engine != Engine::kVerbs) return PlaceOnSoft(config, reason);
  return AboutField(
      "engine",
      NotYet(absl::FailedPreconditionError(absl::StrFormat(
          "the verbs engine was asked for, but %s; `rdmactl devices` lists the addresses, `rdma "
          "link add rxe0 type rxe netdev INTERFACE` makes a device, and the soft engine needs none",
          reason))));
}

// The link carries the peer's packets though not a whole MTU, so no message may be longer than one.
absl::Status RaiseMtu(uint32_t packet_bytes, uint32_t mtu_bytes, LocalPort& port) {
  RDMAD_ASSIGN_OR_RETURN(const auto link, FindInterface(port.gid, port.zone));
  const uint32_t needed = packet_bytes + LinkOverheadBytes(port.gid);
  if (!link || link->mtu_bytes < needed) {
    return InvalidField(
        "options.packet_bytes",
        absl::StrFormat("options.packet_bytes is %d, which needs an Ethernet link with an MTU of "
                        "%d, and that of %s has less; raise the link's MTU, or make the peer's "
                        "packets smaller",
                        packet_bytes, needed, port.gid.ToIpString()));
  }
  port.mtu_bytes = mtu_bytes;
  port.max_message_bytes = packet_bytes;
  return absl::OkStatus();
}

absl::Status FitSizes(const EndpointConfig& config, LocalPort& port) {
  if (config.slot_bytes > port.max_message_bytes) {
    return InvalidField(
        "slot_bytes",
        absl::StrFormat(
            "slot_bytes is %d, but the device carries messages of at most %d bytes; lower it",
            config.slot_bytes, port.max_message_bytes));
  }
  const uint32_t wanted = config.mtu_bytes.value_or(
      std::max(port.mtu_bytes, std::bit_ceil(config.packet_bytes.value_or(0))));
  if (wanted <= port.mtu_bytes) {
    port.mtu_bytes = wanted;
    return absl::OkStatus();
  }
  if (config.packet_bytes) return RaiseMtu(*config.packet_bytes, wanted, port);
  return InvalidField(
      "options.mtu_bytes",
      absl::StrFormat("options.mtu_bytes is %d, but the link of %s carries at most %d; lower it, "
                      "or raise the link's MTU",
                      wanted, port.gid.ToIpString(), port.mtu_bytes));
}

}  // namespace

absl::StatusOr<Placement> ChoosePlacement(EndpointConfig config,
                                          const std::optional<AddressChoice::Chosen>& chosen) {
  if (chosen) config.place.address = chosen->address;
  RDMAD_ASSIGN_OR_RETURN(Placement placement,
                         config.captures_udp() ? PlaceCapture(config) : ChooseEngine(config));
  if (chosen) {
    absl::StrAppendFormat(&placement.reason, "; %s is %s", chosen->address.ToIpString(),
                          chosen->reason);
  }
  if (!config.captures_udp()) RDMAD_RETURN_IF_ERROR(FitSizes(config, placement.port));
  if (config.numa_node)
    RDMAD_RETURN_IF_ERROR(AboutField("options.numa_node", CheckNumaNode(*config.numa_node, 0)));
  placement.numa_node = config.numa_node
                            ? config.numa_node
                            : NumaNodeOfNic(placement.port.device, placement.port.interface);
  return placement;
}

absl::StatusOr<Placement> ChooseFirstPlacement(const EndpointConfig& config) {
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig resolved, ResolveNames(config));
  RDMAD_ASSIGN_OR_RETURN(const auto chosen, ChooseFirstAddress(resolved));
  return ChoosePlacement(resolved, chosen);
}

}  // namespace rdmad

#include "dataplane/engines/verbs/port_selection.h"

#include <tuple>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "net/interfaces.h"

namespace rdmad::verbs {
namespace {

struct Candidate {
  const DeviceInfo* device;
  const PortInfo* port;
  const GidEntry* entry;

  auto Rank() const {
    return std::tuple(device->error.ok(), port->state == PortState::kActive,
                      entry->type != GidType::kRoceV1, entry->gid.IsIpv4(),
                      !entry->gid.IsLinkLocal());
  }
};

std::vector<Candidate> AllGids(std::span<const DeviceInfo> devices) {
  std::vector<Candidate> all;
  for (const DeviceInfo& device : devices) {
    for (const PortInfo& port : device.ports) {
      for (const GidEntry& entry : port.gids) {
        if (!entry.gid.IsZero()) all.push_back({&device, &port, &entry});
      }
    }
  }
  return all;
}

bool Matches(const Candidate& candidate, const Place& request) {
  return (request.device.empty() || request.device == candidate.device->name) &&
         (!request.port_number || request.port_number == candidate.port->number) &&
         (!request.gid_index || request.gid_index == candidate.entry->index) &&
         (!request.address || request.address == candidate.entry->gid) &&
         (request.zone.empty() || candidate.entry->interface.empty() ||
          request.zone == candidate.entry->interface);
}

std::string Describe(const Place& request) {
  std::vector<std::string> parts;
  if (!request.device.empty()) parts.push_back("device " + Quote(request.device));
  if (request.port_number) parts.push_back(absl::StrFormat("port %d", *request.port_number));
  if (request.gid_index) parts.push_back(absl::StrFormat("index %d", *request.gid_index));
  if (request.address) parts.push_back("address " + request.address->ToIpString());
  return absl::StrJoin(parts, ", ");
}

absl::Status CheckNamedDevice(std::span<const DeviceInfo> devices, const std::string& name) {
  std::vector<std::string> names;
  for (const DeviceInfo& device : devices) {
    if (device.name == name) return device.error;
    names.push_back(Printable(device.name));
  }
  return AboutField(
      "options.device",
      NotYet(absl::NotFoundError(absl::StrFormat(
          "there is no RDMA device %s; %s", Quote(name),
          names.empty() ? "this host has none, so leave the device out to use the soft engine"
                        : "this host has " + absl::StrJoin(names, ", ")))));
}

absl::StatusOr<std::optional<LocalPort>> ExplainNoMatch(std::span<const Candidate> all,
                                                        const Place& request,
                                                        const std::string& interface) {
  if (request.names_device()) {
    return NotYet(absl::InvalidArgumentError(
        absl::StrFormat("no GID in use has %s; `rdmactl devices` lists those that there are, and "
                        "an unused entry is all zeros",
                        Describe(request))));
  }
  for (const Candidate& candidate : all) {
    if (!request.address || interface.empty() || candidate.entry->interface != interface) continue;
    return NotYet(absl::FailedPreconditionError(absl::StrFormat(
        "RDMA device %s serves interface %s but has no GID for %s; bring the interface up and try "
        "again, or ask for the soft engine",
        Quote(candidate.device->name), Quote(interface), request.address->ToIpString())));
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<LocalPort>> SelectPort(std::span<const DeviceInfo> devices,
                                                    const Place& request,
                                                    const std::string& interface) {
  if (!request.device.empty()) {
    if (absl::Status named = CheckNamedDevice(devices, request.device); !named.ok()) return named;
  }
  const std::vector<Candidate> all = AllGids(devices);
  const Candidate* best = nullptr;
  for (const Candidate& candidate : all) {
    if (Matches(candidate, request) && (best == nullptr || best->Rank() < candidate.Rank())) {
      best = &candidate;
    }
  }
  if (best == nullptr) return ExplainNoMatch(all, request, interface);
  if (!best->device->error.ok()) return best->device->error;
  if (best->port->state != PortState::kActive) {
    return NotYet(absl::FailedPreconditionError(absl::StrFormat(
        "port %d of RDMA device %s is not active; check the %s, or ask for the soft engine",
        best->port->number, Quote(best->device->name),
        best->port->infiniband ? "cable and the subnet manager" : "cable and `ip link`")));
  }
  return LocalPort{.gid = best->entry->gid,
                   .lid = best->port->lid,
                   .mtu_bytes = best->port->mtu_bytes,
                   .max_message_bytes = best->port->max_message_bytes,
                   .interface = best->entry->interface,
                   .device = best->device->name,
                   .port_number = best->port->number,
                   .gid_index = best->entry->index,
                   .bits_per_second = best->port->bits_per_second,
                   .most_receives = std::min(best->device->limits.queue_depth,
                                             best->device->limits.completion_queue_entries / 2)};
}

absl::Status CheckSocketGetsRoce(std::span<const DeviceInfo> devices, const Gid& address) {
  for (const Candidate& candidate : AllGids(devices)) {
    if (candidate.entry->gid != address || candidate.entry->type != GidType::kRoceV2) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "RDMA device %s takes all that comes to UDP port %d of %s, so a socket there would get "
        "nothing; use that device, or another UDP port on both sides (options.udp_port), or turn "
        "RoCE off on the NIC (`devlink dev param set DEVICE name enable_roce value false cmode "
        "driverinit`, and `devlink dev reload DEVICE`)",
        Quote(candidate.device->name), kRoceUdpPort, address.ToIpString()));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> FindGidIndex(const PortInfo& port, const GidEntry& gid) {
  std::optional<uint32_t> found;
  for (const GidEntry& entry : port.gids) {
    // Two VLANs of one port can have the same address, so the old index wins if it still holds.
    if (entry.gid == gid.gid && entry.type == gid.type && (!found || entry.index == gid.index)) {
      found = entry.index;
    }
  }
  if (found) return *found;
  return AddressGone(gid.gid);
}

}  // namespace rdmad::verbs

#include "dataplane/engines/verbs/discovery.h"

#include <endian.h>
#include <fcntl.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include <array>
#include <bit>
#include <ratio>
#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/verbs/errors.h"

namespace rdmad::verbs {
namespace {

constexpr size_t kUsualGidsAtMost = 64;

// For a device that cannot be opened: enough to tell whether an address is meant to be its own.
std::vector<PortInfo> ReadGidsFromSysfs(const std::string& name) {
  std::vector<PortInfo> ports;
  for (const auto& folder : ListFolder(SysfsDevices() / name / "ports")) {
    PortInfo& port = ports.emplace_back();
    port.number = ParseNumber(folder.filename().native()).value_or(0);
    for (const auto& file : ListFolder(folder / "gids")) {
      std::string text;
      std::getline(std::ifstream(file), text);
      if (const absl::StatusOr<Gid> gid = Gid::Parse(text); gid.ok()) {
        const uint64_t index = ParseNumber(file.filename().native()).value_or(0);
        port.gids.push_back({.index = static_cast<uint32_t>(index), .gid = *gid});
      }
    }
  }
  return ports;
}

PortState StateOf(ibv_port_state state) {
  switch (state) {
    case IBV_PORT_INIT:
      return PortState::kInit;
    case IBV_PORT_ARMED:
      return PortState::kArmed;
    case IBV_PORT_ACTIVE:
    case IBV_PORT_ACTIVE_DEFER:
      return PortState::kActive;
    default:
      return PortState::kDown;
  }
}

uint64_t BitsPerSecond(const ibv_port_attr& port) {
  // By the bit that is set. The speeds are a lane's data rates, from SDR to NDR.
  constexpr std::array<uint64_t, 5> kLanes = {1, 4, 8, 12, 2};
  constexpr std::array<uint64_t, 8> kGigabits = {2, 4, 8, 10, 14, 25, 50, 100};
  const size_t width = std::countr_zero(port.active_width);
  const size_t speed = std::countr_zero(port.active_speed);
  if (width >= kLanes.size() || speed >= kGigabits.size()) return 0;
  return kLanes[width] * kGigabits[speed] * std::giga::num;
}

GidEntry EntryOf(const ibv_gid_entry& raw) {
  GidEntry entry{.index = raw.gid_index};
  std::memcpy(entry.gid.bytes.data(), raw.gid.raw, entry.gid.bytes.size());
  if (raw.gid_type == IBV_GID_TYPE_IB) entry.type = GidType::kInfiniBand;
  if (raw.gid_type == IBV_GID_TYPE_ROCE_V1) entry.type = GidType::kRoceV1;
  std::array<char, IF_NAMESIZE> name{};
  if (raw.ndev_ifindex != 0 && if_indextoname(raw.ndev_ifindex, name.data()) != nullptr) {
    entry.interface = name.data();
  }
  return entry;
}

// The entries in use, which may be of other ports too.
absl::StatusOr<std::vector<ibv_gid_entry>> ReadGidTable(ibv_context* context, uint8_t port,
                                                        int length) {
  std::vector<ibv_gid_entry> table(kUsualGidsAtMost);
  const ssize_t count = ibv_query_gid_table(context, table.data(), table.size(), 0);
  table.resize(std::max<ssize_t>(count, 0));
  // That one call fails if there are more. The other way is a call for every entry, used or not.
  for (int index = 0; count < 0 && index < length; ++index) {
    ibv_gid_entry raw{};
    const int error = ErrnoFromResult(ibv_query_gid_ex(context, port, index, &raw, 0));
    if (error == 0) {
      table.push_back(raw);
    } else if (error != ENODATA) {
      return SystemError(error, absl::StrFormat("cannot read GID %d of port %d", index, port));
    }
  }
  return table;
}

absl::StatusOr<ibv_device_attr> QueryDevice(ibv_context* context) {
  ibv_device_attr attributes{};
  if (const int error = ErrnoFromResult(ibv_query_device(context, &attributes))) {
    return SystemError(error, "cannot query the RDMA device");
  }
  return attributes;
}

DeviceLimits LimitsOf(const ibv_device_attr& attributes) {
  return {.queue_pairs = static_cast<uint32_t>(attributes.max_qp),
          .queue_depth = static_cast<uint32_t>(attributes.max_qp_wr),
          .gather_ranges = static_cast<uint32_t>(attributes.max_sge),
          .completion_queue_entries = static_cast<uint32_t>(attributes.max_cqe),
          .region_bytes = attributes.max_mr_size,
          .steers_flows = (attributes.device_cap_flags & IBV_DEVICE_MANAGED_FLOW_STEERING) != 0};
}

absl::StatusOr<DeviceInfo> Describe(const std::string& name) {
  RDMAD_ASSIGN_OR_RETURN(const ContextHandle context, OpenContext(name));
  if (context->device->transport_type != IBV_TRANSPORT_IB) {
    // With no GIDs it is never chosen, and its addresses go to the soft engine.
    return DeviceInfo{.name = name,
                      .error = Unsupported(absl::FailedPreconditionError(absl::StrFormat(
                          "RDMA device %s is neither InfiniBand nor RoCE; if it is set to iWARP, "
                          "turn on devlink's enable_roce; or use another, or the soft engine",
                          Quote(name))))};
  }
  RDMAD_ASSIGN_OR_RETURN(const ibv_device_attr attributes, QueryDevice(context.get()));
  DeviceInfo device{.name = name,
                    .guid = be64toh(attributes.node_guid),
                    .limits = LimitsOf(attributes),
                    .vendor_id = attributes.vendor_id,
                    .part_id = attributes.vendor_part_id,
                    .firmware = std::string(attributes.fw_ver,
                                            strnlen(attributes.fw_ver, sizeof(attributes.fw_ver)))};
  for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
    RDMAD_ASSIGN_OR_RETURN(device.ports.emplace_back(), QueryPort(context.get(), number));
  }
  return device;
}

}  // namespace

std::vector<DeviceInfo> ListDevices() {
  // libibverbs leaves out a device that it has no provider or device file for, so sysfs names them.
  std::set<std::string> names;
  for (const auto& folder : ListFolder(SysfsDevices())) names.insert(folder.filename());

  std::vector<DeviceInfo> devices;
  for (const std::string& name : names) {
    absl::StatusOr<DeviceInfo> device = Describe(name);
    devices.push_back(
        device.ok()
            ? *std::move(device)
            : DeviceInfo{.name = name, .error = device.status(), .ports = ReadGidsFromSysfs(name)});
  }
  return devices;
}

std::filesystem::path SysfsDevices() {
  const char* const moved = secure_getenv("SYSFS_PATH");
  return std::filesystem::path(moved != nullptr ? moved : "/sys") / "class/infiniband";
}

absl::StatusOr<ContextHandle> OpenContext(const std::string& name) {
  int count = 0;
  const DeviceListHandle list(ibv_get_device_list(&count));
  for (int i = 0; list != nullptr && i < count; ++i) {
    if (name != ibv_get_device_name(list[i])) continue;
    ContextHandle context(ibv_open_device(list[i]));
    if (context != nullptr) return context;
    int error = errno;
    // libibverbs reports the failure of its fall-back path, ENOENT, even if access was denied.
    const std::string file = absl::StrFormat("/dev/infiniband/%s", list[i]->dev_name);
    if (faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) != 0) error = errno;
    return SystemError(error, absl::StrFormat("cannot open RDMA device %s", Quote(name)),
                       "this user needs to read and write " + file);
  }
  return absl::FailedPreconditionError(absl::StrFormat(
      "libibverbs cannot use RDMA device %s; install its provider (Debian: "
      "ibverbs-providers), load ib_uverbs, and in a container pass in /dev/infiniband",
      Quote(name)));
}

absl::StatusOr<DeviceLimits> QueryLimits(ibv_context* context) {
  RDMAD_ASSIGN_OR_RETURN(const ibv_device_attr attributes, QueryDevice(context));
  return LimitsOf(attributes);
}

absl::StatusOr<PortInfo> QueryPort(ibv_context* context, uint8_t number) {
  ibv_port_attr attributes{};
  if (const int error = ErrnoFromResult(ibv_query_port(context, number, &attributes))) {
    return SystemError(error, absl::StrFormat("cannot query port %d of the RDMA device", number));
  }
  PortInfo port{.number = number,
                .state = StateOf(attributes.state),
                // Old drivers leave the link layer unspecified, which means InfiniBand.
                .infiniband = attributes.link_layer != IBV_LINK_LAYER_ETHERNET,
                .requires_global_route = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0,
                .lid = attributes.lid,
                .mtu_bytes = 128U << attributes.active_mtu,
                .max_message_bytes = attributes.max_msg_sz,
                .bits_per_second = BitsPerSecond(attributes)};
  // Ethernet has no LIDs, though irdma reports one.
  if (!port.infiniband) port.lid = 0;
  RDMAD_ASSIGN_OR_RETURN(const auto table, ReadGidTable(context, number, attributes.gid_tbl_len));
  for (const ibv_gid_entry& raw : table) {
    if (raw.port_num != number) continue;
    if (GidEntry entry = EntryOf(raw); !entry.gid.IsZero()) port.gids.push_back(std::move(entry));
  }
  return port;
}

}  // namespace rdmad::verbs

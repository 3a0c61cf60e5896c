#include "diagnosis/host.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <fstream>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/trial.h"
#include "dataplane/memory/huge_pages.h"
#include "dataplane/memory/locked_memory.h"
#include "dataplane/memory/mapping.h"
#include "diagnosis/report.h"

namespace rdmad::diagnosis {
namespace {

constexpr uint64_t kEndpointBytes = EndpointConfig::kDefaultSlabBytes;
// Docker gives 64 MiB, and either limit is soon reached below this.
constexpr uint64_t kComfortableBytes = 256 << 20;

uint64_t NumberIn(const std::string& file) {
  uint64_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

Cure LockedMemoryCure() {
  return {"ulimit -l unlimited, after `USER - memlock unlimited` in /etc/security/limits.conf",
          "LimitMEMLOCK=infinity", "--ulimit memlock=-1"};
}

Cure DeviceFileCure() {
  return {
      "apt install rdma-core ibverbs-providers; modprobe ib_uverbs; chmod a+rw "
      "/dev/infiniband/uverbs*",
      "PrivateDevices=no, and DeviceAllow=char-infiniband_verbs rw", "--device=/dev/infiniband"};
}

Cure OnTheHost(const std::string& shell, const std::string& systemd) {
  return {shell, systemd, "the same on the host, and --network=host"};
}

void CheckPort(const std::string& device, const verbs::PortInfo& port, Report& report) {
  const std::string name = absl::StrFormat("port %d of %s", port.number, Quote(device));
  if (port.state == verbs::PortState::kActive) {
    report.Add("port", kOk, absl::StrFormat("%s is active, with MTU %d", name, port.mtu_bytes));
  } else {
    const bool lacks_manager = port.infiniband && port.state != verbs::PortState::kDown;
    // Many NICs have a port that is not in use.
    report.Add("port", kWarning,
               name + (lacks_manager ? " waits for a subnet manager" : " is down"),
               lacks_manager ? OnTheHost("opensm --daemon", "systemctl enable --now opensm")
                             : OnTheHost("ip link set INTERFACE up, and check the cable",
                                         "After=network-online.target"));
    return;
  }
  std::string addresses;
  for (const verbs::GidEntry& entry : port.gids) {
    if (port.infiniband || (entry.type == verbs::GidType::kRoceV2 && !entry.gid.IsLinkLocal())) {
      absl::StrAppendFormat(&addresses, "%s%s (index %d)", addresses.empty() ? "" : ", ",
                            entry.gid.ToIpString(), entry.index);
    }
  }
  report.Add(
      "gid", addresses.empty() ? kWarning : kOk,
      name + " has " + (addresses.empty() ? "no RoCE v2 GID that is routable" : addresses),
      OnTheHost("ip address add IP/BITS dev INTERFACE",
                "Address= in the interface's .network file, and After=network-online.target"));
}

void TryOut(const std::string& device, Report& report) {
  const absl::StatusOr<Mapping> memory = Mapping::Anonymous(kEndpointBytes);
  const absl::Status tried =
      memory.ok() ? verbs::TryDevice(device, memory->bytes()) : memory.status();
  report.Add("trial", tried.ok() ? kOk : kProblem,
             tried.ok() ? absl::StrFormat("%s made a protection domain, a registration of %s, a "
                                          "completion queue and a queue pair",
                                          Quote(device), FormatBytes(kEndpointBytes))
                        : Quote(device) + ": " + std::string(tried.message()),
             absl::IsResourceExhausted(tried) ? LockedMemoryCure() : DeviceFileCure());
}

void CheckDevice(const verbs::DeviceInfo& device, Report& report) {
  report.Add("device_access", device.error.ok() ? kOk : kProblem,
             device.error.ok() ? Quote(device.name) + " can be opened"
                               : std::string(device.error.message()),
             DeviceFileCure());
  if (!device.error.ok()) return;
  for (const verbs::PortInfo& port : device.ports) CheckPort(device.name, port, report);
  TryOut(device.name, report);
}

void CheckLockedMemory(bool has_devices, Report& report) {
  const auto [limit, pinned] = LockedMemory::Read();
  if (!limit) return report.Add("locked_memory", kOk, "locked memory has no limit");
  const std::string text = absl::StrFormat("locked memory is limited to %s, of which %s is in use",
                                           FormatBytes(*limit), FormatBytes(pinned));
  if (!has_devices) return report.Add("locked_memory", kOk, text + "; the soft engine needs none");
  const Severity severity = *limit < pinned + kEndpointBytes      ? kProblem
                            : *limit < pinned + kComfortableBytes ? kWarning
                                                                  : kOk;
  report.Add(
      "locked_memory", severity,
      text + "; a device pins all slots and regions, by default 4 to 16 MiB for each endpoint",
      LockedMemoryCure());
}

void CheckSharedMemory(const std::filesystem::path& folder, Report& report) {
  const std::string name = Quote(folder.native());
  const Cure another = {"rdmad --shm-dir=/dev/shm, or another folder on tmpfs",
                        "ReadWritePaths= with that folder",
                        "--ipc=host, or --tmpfs with that folder"};
  struct statfs space {};
  if (faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0 ||
      statfs(folder.c_str(), &space) != 0) {
    const int error = errno;
    return report.Add("shared_memory", kProblem,
                      std::string(SystemError(error, "cannot write to " + name).message()),
                      another);
  }
  if (space.f_type != TMPFS_MAGIC && space.f_type != HUGETLBFS_MAGIC) {
    return report.Add("shared_memory", kWarning,
                      name + " is not on tmpfs, so frames go to disk, and a device may refuse them",
                      another);
  }
  if (space.f_blocks == 0) return report.Add("shared_memory", kOk, name + " has no limit");
  const uint64_t free_bytes = space.f_bavail * space.f_bsize;
  report.Add("shared_memory",
             free_bytes < kEndpointBytes      ? kProblem
             : free_bytes < kComfortableBytes ? kWarning
                                              : kOk,
             absl::StrFormat("%s has %s free of %s", name, FormatBytes(free_bytes),
                             FormatBytes(space.f_blocks * space.f_bsize)),
             {"mount -o remount,size=4G " + name, "size=4G among its options in /etc/fstab",
              "--shm-size=4g"});
}

void CheckHugePages(Report& report) {
  bool any = false;
  for (const uint64_t size : {kSmallHugePageBytes, kLargeHugePageBytes}) {
    const HugePagePool pool = HugePagePool::Read(size);
    if (pool.reserved == 0) continue;
    any = true;
    const bool mounted = !FindHugePageMounts(size).empty();
    report.Add("huge_pages", mounted ? kOk : kWarning,
               absl::StrFormat("%d of %d huge pages of %s are free%s", pool.free, pool.reserved,
                               FormatBytes(size),
                               mounted ? "" : ", but this user may write to no mount of them"),
               {HugePageMountCommand(size), "that mount in /etc/fstab, and ReadWritePaths=DIR",
                "--volume=DIR:DIR"});
  }
  if (any) return;
  report.Add("huge_pages", kOk,
             "no huge pages are reserved; only options.huge_pages needs them (vm.nr_hugepages)");
}

void CheckSocketBuffers(uint64_t wanted, Report& report) {
  const uint64_t receive = NumberIn("/proc/sys/net/core/rmem_max");
  const uint64_t send = NumberIn("/proc/sys/net/core/wmem_max");
  const std::string settings =
      absl::StrFormat("net.core.rmem_max=%d net.core.wmem_max=%d", wanted, wanted);
  const Cure cure = {"sysctl -w " + settings, "those two, a line each, in /etc/sysctl.d/rdmad.conf",
                     "the same on the host; a container cannot set them"};
  if (receive == 0) {
    return report.Add("socket_buffers", kUnknown,
                      "this network namespace does not show net.core.rmem_max", cure);
  }
  report.Add(
      "socket_buffers", std::min(receive, send) < wanted ? kWarning : kOk,
      absl::StrFormat("a socket may buffer %s in and %s out, and the soft engine asks for %s "
                      "so as not to overflow in bursts",
                      FormatBytes(receive), FormatBytes(send), FormatBytes(wanted)),
      cure);
}

}  // namespace

v1::Diagnosis DiagnoseHost(const Dataplane::Config& config) {
  Report report;
  const std::vector<verbs::DeviceInfo> devices = verbs::ListDevices();
  report.Add("devices", kOk,
             devices.empty() ? "there is no RDMA device, so endpoints get the soft engine"
                             : absl::StrFormat("RDMA devices: %d", devices.size()));
  CheckLockedMemory(!devices.empty(), report);
  for (const verbs::DeviceInfo& device : devices) CheckDevice(device, report);
  if (config.shm_dir) CheckSharedMemory(*config.shm_dir, report);
  CheckHugePages(report);
  CheckSocketBuffers(config.socket_buffer_bytes, report);
  return std::move(report).Conclude("nothing is wrong with the host");
}

}  // namespace rdmad::diagnosis

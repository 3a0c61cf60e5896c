#include "dataplane/memory/numa.h"

#include <numa.h>
#include <numaif.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

using NodeSet = std::unique_ptr<bitmask, void (*)(bitmask*)>;

NodeSet NoNodes() { return {numa_allocate_nodemask(), numa_bitmask_free}; }

NodeSet OnlyNode(uint32_t node) {
  NodeSet set = NoNodes();
  numa_bitmask_setbit(set.get(), node);
  return set;
}

absl::Status CannotBind(int error, uint32_t node) {
  return SystemError(error, absl::StrFormat("cannot bind memory to NUMA node %d", node),
                     "this process must be allowed that node's memory (cpuset.mems), and in Docker "
                     "it needs --cap-add=SYS_NICE");
}

// A virtio device has no node of its own, but the PCI device above it has.
std::optional<uint32_t> NodeAbove(const std::filesystem::path& link) {
  std::error_code error;
  for (auto folder = std::filesystem::canonical(link, error); !error && folder.has_relative_path();
       folder = folder.parent_path()) {
    if (int node = -1; std::ifstream(folder / "numa_node") >> node) {
      return node >= 0 ? std::optional<uint32_t>(node) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<int> AllowedCpus() {
  cpu_set_t set;
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof(set), &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::optional<uint32_t> NumaNodeOfCpu(int cpu) {
  // libnuma fills a table on first use, without a lock.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const int node = numa_available() < 0 ? -1 : numa_node_of_cpu(cpu);
  return node >= 0 ? std::optional<uint32_t>(node) : std::nullopt;
}

std::optional<uint32_t> NumaNodeOfNic(const std::string& device, const std::string& interface) {
  std::optional<uint32_t> node;
  if (!device.empty()) node = NodeAbove("/sys/class/infiniband/" + device + "/device");
  if (!node && !interface.empty()) node = NodeAbove("/sys/class/net/" + interface + "/device");
  return node;
}

absl::Status CheckNumaNode(uint32_t node, size_t bytes) {
  std::ifstream meminfo(absl::StrFormat("/sys/devices/system/node/node%d/meminfo", node));
  if (!meminfo) {
    return absl::InvalidArgumentError(
        absl::StrFormat("this host has no NUMA node %d; `lscpu` lists those that it has, or leave "
                        "options.numa_node "
                        "out",
                        node));
  }
  uint64_t available = 0;
  std::string word;
  while (meminfo >> word) {
    const bool counts = word == "MemFree:" || word == "Active(file):" || word == "Inactive(file):";
    if (uint64_t kibibytes = 0; counts && meminfo >> kibibytes) available += kibibytes * 1024;
  }
  if (bytes <= available) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("%s of memory is needed, but NUMA node %d has %s available; ask for less, or "
                      "for another node",
                      FormatBytes(bytes), node, FormatBytes(available)));
}

absl::Status WithPagesFrom(uint32_t node, const std::function<absl::Status()>& allocate) {
  int old_mode = MPOL_DEFAULT;
  const NodeSet old_nodes = NoNodes();
  const NodeSet wanted = OnlyNode(node);
  // The kernel takes one less than the number of bits that it is told.
  const uint64_t bits = wanted->size + 1;
  if (get_mempolicy(&old_mode, old_nodes->maskp, bits, nullptr, 0) != 0 ||
      set_mempolicy(MPOL_BIND, wanted->maskp, bits) != 0) {
    return CannotBind(errno, node);
  }
  absl::Status allocated = allocate();
  set_mempolicy(old_mode, old_nodes->maskp, bits);
  return allocated;
}

absl::Status BindToNumaNode(std::span<std::byte> memory, uint32_t node) {
  const NodeSet wanted = OnlyNode(node);
  if (mbind(memory.data(), memory.size(), MPOL_BIND, wanted->maskp, wanted->size + 1, 0) == 0) {
    return absl::OkStatus();
  }
  return CannotBind(errno, node);
}

}  // namespace rdmad

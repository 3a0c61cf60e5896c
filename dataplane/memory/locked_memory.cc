#include "dataplane/memory/locked_memory.h"

#include <linux/capability.h>
#include <sys/resource.h>

#include <fstream>
#include <string>

namespace rdmad {
namespace {

uint64_t OwnStatus(std::string_view key, int base) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::strtoull(line.c_str() + key.size(), nullptr, base);
  }
  return 0;
}

bool MayLockAnything() {
  if ((OwnStatus("CapEff:", 16) >> CAP_IPC_LOCK & 1) == 0) return false;
  // In a user namespace the capability lifts no limit.
  uint64_t inside = 0, outside = 0, count = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> count;
  return count == UINT32_MAX;
}

}  // namespace

LockedMemory LockedMemory::Read() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY || MayLockAnything()) return {};
  return {limit.rlim_cur, OwnStatus("VmPin:", 10) << 10};
}

}  // namespace rdmad

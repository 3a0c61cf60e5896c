#include "server/startup/cpu_list.h"

#include <sched.h>

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/cpu_claims.h"
#include "base/text.h"
#include "dataplane/memory/numa.h"

namespace rdmad {

absl::StatusOr<std::vector<int>> ParseCpuList(std::string_view text) {
  std::vector<int> cpus;
  for (const absl::string_view item : absl::StrSplit(ToAbsl(text), ',')) {
    const std::vector<std::string> ends = absl::StrSplit(item, absl::MaxSplits('-', 1));
    const absl::StatusOr<uint64_t> first = ParseNumber(ends.front());
    const absl::StatusOr<uint64_t> last = ParseNumber(ends.back());
    if (!first.ok() || !last.ok() || *first > *last || *last >= CPU_SETSIZE) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s is not a list of CPUs from 0 to %d; write it like 2, 2,4 or 2-5,8",
                          Quote(text), CPU_SETSIZE - 1));
    }
    for (int cpu = static_cast<int>(*first); cpu <= static_cast<int>(*last); ++cpu) {
      if (std::ranges::count(cpus, cpu) > 0) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "%s names CPU %d twice; give each worker a CPU of its own", Quote(text), cpu));
      }
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

const std::vector<int>& DefaultCpus() {
  // A reload asks again, after KeepOff.
  static const std::vector<int> kChosen = [] {
    std::map<std::optional<uint32_t>, std::vector<int>> by_node;
    for (const int cpu : AllowedCpus()) by_node[NumaNodeOfCpu(cpu)].push_back(cpu);
    std::vector<int> chosen;
    chosen.reserve(by_node.size());
    for (const auto& [node, cpus] : by_node) chosen.push_back(ClaimQuietestCpu(cpus));
    return chosen;
  }();
  return kChosen;
}

void KeepOff(const std::vector<int>& worker_cpus) {
  cpu_set_t others;
  CPU_ZERO(&others);
  for (const int cpu : AllowedCpus()) {
    if (std::ranges::count(worker_cpus, cpu) == 0) CPU_SET(cpu, &others);
  }
  if (CPU_COUNT(&others) > 0) sched_setaffinity(0, sizeof(others), &others);
}

}  // namespace rdmad

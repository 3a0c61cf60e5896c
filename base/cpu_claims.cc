#include "base/cpu_claims.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <map>
#include <mutex>

#include "absl/strings/str_format.h"
#include "base/unique_fd.h"

namespace rdmad {
namespace {

// Whether this process has the CPU, with no more than `others` before it.
bool TakePlace(int cpu, int others) {
  struct Claim {
    int others = 0;
    UniqueFd socket;
  };
  static std::mutex mutex;
  static std::map<int, Claim> claims;
  const std::lock_guard lock(mutex);
  if (const auto own = claims.find(cpu); own != claims.end()) return own->second.others <= others;
  sockaddr_un name{.sun_family = AF_UNIX};
  const int length =
      absl::SNPrintF(&name.sun_path[1], sizeof(name.sun_path) - 1, "rdmad-cpu-%d-%d", cpu, others);
  // It never listens.
  UniqueFd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(claim.get(), reinterpret_cast<const sockaddr*>(&name),
           offsetof(sockaddr_un, sun_path) + 1 + length) != 0) {
    return false;
  }
  claims[cpu] = {others, std::move(claim)};
  return true;
}

}  // namespace

void ClaimCpu(int cpu) { ClaimQuietestCpu({&cpu, 1}); }

std::optional<int> ClaimQuietestCpu(std::span<const int> cpus, int most_others) {
  for (int others = 0; others <= most_others; ++others) {
    for (auto cpu = cpus.rbegin(); cpu != cpus.rend(); ++cpu) {
      if (TakePlace(*cpu, others)) return *cpu;
    }
  }
  return std::nullopt;
}

}  // namespace rdmad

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

constexpr int kPlacesOnACpu = 8;

sockaddr_un NameOfPlace(int cpu, int place) {
  sockaddr_un name{.sun_family = AF_UNIX};
  absl::SNPrintF(&name.sun_path[1], sizeof(name.sun_path) - 1, "rdmad-cpu-%d-%d", cpu, place);
  return name;
}

UniqueFd OpenClaim() { return UniqueFd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)); }

struct Crowd {
  int count = 0;
  int free_place = kPlacesOnACpu;
};

// It looks without taking a place, which another process that is choosing would see.
Crowd CrowdOn(int cpu) {
  Crowd crowd;
  const UniqueFd probe = OpenClaim();
  for (int place = kPlacesOnACpu; place-- > 0;) {
    const sockaddr_un name = NameOfPlace(cpu, place);
    if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0) {
      ++crowd.count;
    } else {
      crowd.free_place = place;
    }
  }
  return crowd;
}

}  // namespace

int ClaimQuietestCpu(std::span<const int> cpus) {
  static std::mutex mutex;
  static std::map<int, UniqueFd> claims;
  const std::lock_guard lock(mutex);
  int best = cpus.back();
  // Another may take the same place at the same moment.
  for (int tries = 0; tries < kPlacesOnACpu; ++tries) {
    Crowd least{.count = kPlacesOnACpu};
    for (auto cpu = cpus.rbegin(); cpu != cpus.rend() && least.count > 0; ++cpu) {
      if (claims.contains(*cpu)) return *cpu;
      if (const Crowd crowd = CrowdOn(*cpu); crowd.count < least.count) {
        least = crowd;
        best = *cpu;
      }
    }
    if (least.count == kPlacesOnACpu) break;
    const sockaddr_un name = NameOfPlace(best, least.free_place);
    UniqueFd claim = OpenClaim();
    if (bind(claim.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0) continue;
    // Nothing can be sent to it.
    shutdown(claim.get(), SHUT_RD);
    claims[best] = std::move(claim);
    break;
  }
  return best;
}

}  // namespace rdmad

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <iostream>

#include "base/status.h"
#include "ring/futex.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

struct BareRing {
  struct alignas(64) Entry {
    int64_t time_ns = 0;
  };

  alignas(64) std::atomic<uint32_t> end = 0;
  alignas(64) std::atomic<bool> is_ready = false;
  std::array<Entry, 1024> entries;
};

void PinTo(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof(set), &set);
}

void ReadBare(const Settings& settings, BareRing& shared) {
  std::vector<int64_t> ages;
  ages.reserve(settings.count);
  shared.is_ready = true;
  for (uint32_t next = 0; next < settings.count; ++next) {
    while (shared.end.load(std::memory_order_acquire) == next) {
      if (!settings.polls) syscall(SYS_futex, &shared.end, FUTEX_WAIT, next, nullptr);
    }
    const int64_t written = shared.entries[next % shared.entries.size()].time_ns;
    ages.push_back(UnixNanos() - written);
  }
  PrintLatencies(ages);
  std::cout.flush();
}

}  // namespace

absl::Status TimeBareRing(const Settings& settings) {
  void* const memory =
      mmap(nullptr, sizeof(BareRing), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return SystemError(errno, "cannot map the ring");
  BareRing& shared = *new (memory) BareRing();
  const pid_t reader = fork();
  if (reader < 0) return SystemError(errno, "cannot start the reader");
  if (reader == 0) {
    PinTo(settings.sender_cpu);
    ReadBare(settings, shared);
    _exit(0);
  }
  PinTo(settings.receiver_cpu);
  while (!shared.is_ready) sched_yield();
  for (uint32_t next = 0; next < settings.count; ++next) {
    for (const auto due = Clock::now() + settings.pause; Clock::now() < due;) {
    }
    shared.entries[next % shared.entries.size()].time_ns = UnixNanos();
    shared.end.store(next + 1, std::memory_order_release);
    if (!settings.polls) ring::FutexWake(shared.end);
  }
  waitpid(reader, nullptr, 0);
  return absl::OkStatus();
}

}  // namespace rdmad::probe

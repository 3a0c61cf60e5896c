// Sleeping on a word in memory that processes share.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>

namespace rdmad::ring {

// Returns false if a signal has ended the wait.
inline bool FutexWait(std::atomic<uint32_t>& word, uint32_t value, std::chrono::nanoseconds time) {
  const timespec timeout{time.count() / 1'000'000'000, time.count() % 1'000'000'000};
  return syscall(SYS_futex, &word, FUTEX_WAIT, value, &timeout) == 0 || errno != EINTR;
}

inline void FutexWake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, 1); }

}  // namespace rdmad::ring

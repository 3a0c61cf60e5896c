#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.h"

namespace rdmad {

// A count that one thread raises and any thread reads. With a single writer, Add needs no locked
// instruction.
class Counter {
 public:
  void Add(uint64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

// The last time that something went wrong, and the value that was at fault, if there is one.
struct Sighting {
  // Since the Unix epoch, and 0 for never.
  int64_t time_ns = 0;
  uint64_t value = 0;
};

// A Counter that also keeps its last sighting. It reads the clock, so it is for what is rare.
class DropCounter {
 public:
  void Add(uint64_t amount = 1) {
    if (amount == 0) return;
    time_ns_.store(UnixNanos(), std::memory_order_relaxed);
    count_.Add(amount);
  }
  void AddSeen(uint64_t value) {
    seen_.store(value, std::memory_order_relaxed);
    Add();
  }

  uint64_t value() const { return count_.value(); }
  Sighting last() const { return {time_ns_, seen_}; }

 private:
  Counter count_;
  std::atomic<int64_t> time_ns_ = 0;
  std::atomic<uint64_t> seen_ = 0;
};

}  // namespace rdmad

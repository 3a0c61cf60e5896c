#pragma once

#include <cstdint>
#include <optional>

#include "base/counter.h"
#include "dataplane/endpoint_stats.h"

namespace rdmad {

// Follows a counter that a sender puts in its frames. A step of less than half the modulus is one
// forward, and any other is one back. For one thread, but for counts().
class GapCounter {
 public:
  explicit GapCounter(uint64_t modulus) : modulus_(modulus) {}

  void Note(uint64_t value) {
    if (value == expected_) [[likely]] {
      expected_ = After(value);
      behind_.reset();
    } else {
      NoteSurprise(value);
    }
  }
  // The next value may be any.
  void Forget() { expected_ = behind_ = std::nullopt; }

  GapStats counts() const { return {gaps_.value(), missing_.value(), backward_steps_.value()}; }

 private:
  uint64_t After(uint64_t value) const { return value + 1 == modulus_ ? 0 : value + 1; }
  // How many values `value` skips after `expected`, or nothing if it lies behind.
  std::optional<uint64_t> Lead(std::optional<uint64_t> expected, uint64_t value) const;
  void NoteSurprise(uint64_t value);

  const uint64_t modulus_;
  std::optional<uint64_t> expected_;
  // After a step back, what follows from there. Only later values tell a fresh start from
  // stragglers.
  std::optional<uint64_t> behind_;
  Counter gaps_;
  Counter missing_;
  Counter backward_steps_;
};

}  // namespace rdmad

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "absl/status/status.h"

namespace rdmad {

// The most requests that go to a device at once, and the most completions that come from it.
inline constexpr size_t kBatchSize = 64;

enum class Operation : uint8_t { kSend, kWrite, kRead };

// Registered bytes, from Registration::RangeOf.
struct LocalRange {
  std::byte* data = nullptr;
  uint64_t address = 0;
  uint64_t length = 0;
  uint32_t lkey = 0;
};

// One SEND, WRITE or READ.
struct Message {
  std::span<const LocalRange> ranges() const {
    return gather.empty() ? std::span(&local, 1) : gather;
  }

  uint64_t length() const {
    uint64_t sum = 0;
    for (const LocalRange& range : ranges()) sum += range.length;
    return sum;
  }

  // In a SendBuffer, in the endpoint's region, or empty.
  LocalRange local;
  // For a SEND, in place of `local`: up to EndpointConfig::gather_ranges, one after the other.
  std::span<const LocalRange> gather = {};
  // Not for a READ.
  std::optional<uint32_t> immediate;
  Operation operation = Operation::kSend;
  // These two are not for a SEND. Nothing checks them but the peer.
  uint32_t rkey = 0;
  uint64_t remote_address = 0;
};

// How a batch of messages ended. Of its messages, in order, some were acknowledged, then some may
// or may not have arrived, and the rest were not sent.
struct SendOutcome {
  // OK means that the peer has acknowledged them all, or on UC that they have left. An error starts
  // with "outcome unknown" if any may have arrived, and otherwise with "not sent".
  absl::Status status;
  uint64_t acknowledged = 0;
  uint64_t unknown = 0;
};

using SendDone = std::function<void(const SendOutcome&)>;

}  // namespace rdmad

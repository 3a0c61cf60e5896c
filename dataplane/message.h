#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "dataplane/engine/engine.h"

namespace rdmad {

// Registered bytes: in a SendBuffer, in the endpoint's region, or none.
struct LocalRange {
  // `bytes` lie within the registered memory.
  static LocalRange Of(const Registration& registration, std::span<const std::byte> bytes) {
    return {registration.AddressOf(bytes.data()), bytes.size(), registration.lkey()};
  }

  uint64_t address = 0;
  uint64_t length = 0;
  uint32_t lkey = 0;
};

// One SEND, WRITE or READ.
struct Message {
  LocalRange local;
  // Not for a READ.
  std::optional<uint32_t> immediate;
  Operation operation = Operation::kSend;
  // These two are not for a SEND. Nothing checks them but the peer.
  uint32_t rkey = 0;
  uint64_t remote_address = 0;
};

}  // namespace rdmad

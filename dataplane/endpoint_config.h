#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "dataplane/engine/engine.h"
#include "dataplane/verbs/port_selection.h"

namespace rdmad {

// What to create. Errors name the members as the API does.
struct EndpointConfig {
  static constexpr uint64_t kMaxSlotBytes = 1 << 30;
  static constexpr uint64_t kMaxSlotCount = 1 << 24;
  static constexpr uint32_t kMaxDepth = 1 << 15;

  bool operator==(const EndpointConfig&) const = default;

  // By default the verbs device that has the address, or else the soft engine.
  std::optional<Engine> engine;
  verbs::PortRequest place;
  // For the soft engine. 0 picks a free port.
  std::optional<uint32_t> udp_port;
  // By default the one with the fewest endpoints.
  std::optional<uint32_t> worker;

  uint64_t slot_bytes = 4096;
  // By default 4 MiB of slots, which fits an ordinary user's limit on locked memory.
  std::optional<uint64_t> slot_count;
  // By default a quarter of the slots. The other slots hold frames for readers.
  std::optional<uint32_t> receive_depth;
  uint32_t send_depth = 128;
  // Named readers that hold every frame from the first, until somebody attaches and releases it.
  std::set<std::string> readers;

  // By default the largest that the link carries.
  std::optional<uint32_t> mtu_bytes;
  // These two are rounded up to what the transport can express.
  std::chrono::nanoseconds rnr_timer = std::chrono::microseconds(640);
  std::chrono::nanoseconds ack_timeout = std::chrono::milliseconds(250);
  // Not the most there can be: rxe takes 7 to mean for ever, and would never report a dead peer.
  uint32_t retry_count = 6;
  uint32_t rnr_retry_count = kRetryForever;
  // By default random, and new at each reset.
  std::optional<Psn> first_psn;
};

// Checks what can be checked without a device, rounds the timers, and fills in slot_count and
// receive_depth.
absl::StatusOr<EndpointConfig> Normalize(EndpointConfig config);

}  // namespace rdmad

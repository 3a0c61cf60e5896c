#pragma once

#include <span>
#include <string>

#include <infiniband/verbs.h>
#include <mutex>
#include <optional>
#include "absl/status/status.h"

namespace rdmad::verbs {

// Makes a protection domain, a registration of `memory`, a completion queue and a queue pair on the
// device, and frees them again.
absl::Status TryDevice(const std::string& name, std::span<std::byte> memory);

// Whether a queue pair of a device takes receives again after ERROR and RESET. irdma's stays in
// ERROR, and before rdma-core 47 bnxt_re's flushes them. Thread-safe.
class ReuseTrial {
 public:
  // Tries it on a queue pair of its own, until it has once got an answer.
  bool Passes(ibv_pd* domain, uint8_t port_number);

 private:
  std::mutex mutex_;
  std::optional<bool> passes_;
};

}  // namespace rdmad::verbs

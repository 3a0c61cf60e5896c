#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "base/gid.h"

namespace rdmad::verbs {

struct RawPort {
  std::string device;
  uint8_t number = 0;
  // As in LocalPort.
  uint64_t bits_per_second = 0;
  uint32_t most_receives = 0;
  // Why it cannot capture UDP, like "RDMA device rxe0 has no flow steering". Empty if it can.
  std::string lack;
};

// Finds the port that has the IP address `local`, and tries a raw-packet queue pair on it. It is an
// error if the device could capture, and this process may not.
absl::StatusOr<RawPort> FindRawPort(const Gid& local);

}  // namespace rdmad::verbs

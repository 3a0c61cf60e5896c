// The soft engine: RoCE v2 on an unprivileged UDP socket.
#pragma once

#include <memory>

#include "dataplane/engines/engine.h"

namespace rdmad::soft {

// Where a queue pair on the local address `address` would be, with the MTU that its link allows.
absl::StatusOr<LocalPort> DescribePort(const Gid& address, uint16_t udp_port,
                                       const std::string& zone = "");

// Binds the socket of `port`, and fills in its UDP port if that was 0. The device serves a single
// completion source, because one worker owns the socket.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(LocalPort& port, int buffer_bytes);

}  // namespace rdmad::soft

// The arguments of ibv_modify_qp for each step of a queue pair. No device is touched here.
#pragma once

#include <infiniband/verbs.h>

#include "dataplane/engines/engine.h"
#include "dataplane/engines/verbs/device_info.h"

namespace rdmad::verbs {

struct Transition {
  ibv_qp_attr attributes{};
  int mask = 0;
};

// Whether a device can address `remote` from `port`, whose GID is `own`.
absl::Status CheckAddressable(const PortInfo& port, const Gid& own, const Address& remote,
                              uint32_t mtu_bytes);

// For RESET and ERR, which need no attributes.
Transition ToState(ibv_qp_state state);
Transition ToInit(const QueuePairConfig& config, uint16_t partition_index);
Transition ToReadyToReceive(const QueuePairConfig& config, const PortInfo& port,
                            const GidEntry& own, const Address& remote, uint32_t mtu_bytes,
                            uint8_t peer_reads);
Transition ToReadyToSend(const QueuePairConfig& config, Psn first_psn);

}  // namespace rdmad::verbs

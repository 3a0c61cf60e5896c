#pragma once

#include "dataplane/engines/engine.h"

namespace rdmad::udp {

// What a UDP queue pair cannot do, on either engine.
class ReceiveOnlyQueuePair : public QueuePair {
 public:
  Qpn qpn() const final { return {}; }
  uint32_t inline_bytes() const final { return 0; }
  absl::Status CheckPath(const Address& /*remote*/, uint32_t /*mtu_bytes*/) const final {
    return Refusal();
  }
  absl::Status ToReadyToSend(Psn /*first_psn*/) final { return Refusal(); }
  absl::Status PostSends(std::span<const SendRequest> /*requests*/) final { return Refusal(); }

 private:
  static absl::Status Refusal() { return absl::InternalError("a UDP queue pair only receives"); }
};

}  // namespace rdmad::udp

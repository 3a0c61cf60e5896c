#pragma once

#include "dataplane/engines/engine.h"

namespace rdmad {

// Stands where a queue pair was before its device was removed, and refuses everything with `why`.
class GoneQueuePair final : public QueuePair {
 public:
  GoneQueuePair(const QueuePair& last, absl::Status why)
      : qpn_(last.qpn()), port_(last.port()), counters_(last.counters()), why_(std::move(why)) {}

  Qpn qpn() const override { return qpn_; }
  LocalPort port() const override { return port_; }
  uint32_t inline_bytes() const override { return 0; }
  EngineCounters counters() const override { return counters_; }

  absl::Status CheckPath(const Address& /*remote*/, uint32_t /*mtu_bytes*/) const override {
    return why_;
  }
  absl::Status ToInit() override { return why_; }
  absl::Status ToReadyToReceive(const Address& /*remote*/, uint32_t /*mtu_bytes*/) override {
    return why_;
  }
  absl::Status ToReadyToSend(Psn /*first_psn*/) override { return why_; }
  absl::Status ToError() override { return why_; }
  absl::Status ToReset() override { return why_; }
  absl::Status PostReceives(std::span<const ReceiveRequest> /*requests*/) override { return why_; }
  absl::Status PostSends(std::span<const SendRequest> /*requests*/) override { return why_; }

 private:
  const Qpn qpn_;
  const LocalPort port_;
  const EngineCounters counters_;
  const absl::Status why_;
};

}  // namespace rdmad

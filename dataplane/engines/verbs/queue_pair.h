#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/counter.h"
#include "dataplane/engines/engine.h"
#include "dataplane/engines/verbs/completion_queues.h"
#include "dataplane/engines/verbs/device_info.h"
#include "dataplane/engines/verbs/event_monitor.h"
#include "dataplane/engines/verbs/handles.h"
#include "dataplane/engines/verbs/silence_watch.h"
#include "dataplane/engines/verbs/transitions.h"
#include "dataplane/engines/verbs/trial.h"

namespace rdmad::verbs {

// A queue pair on a device. Its control methods call the kernel directly, so that resolving a
// route never holds up the worker.
class VerbsQueuePair final : public QueuePair, private EventMonitor::Listener {
 public:
  // What the queue pairs of a device have in common.
  struct Shared {
    EventMonitor& events;
    ReuseTrial& reuse;
    uint8_t peer_reads = 0;
    Quirks quirks;
  };

  static absl::StatusOr<std::unique_ptr<QueuePair>> Create(ibv_pd* domain,
                                                           CompletionQueues& completion_queues,
                                                           const Shared& device,
                                                           QueuePairConfig config);
  ~VerbsQueuePair() override;

  Qpn qpn() const override { return Qpn::Truncate(handle_->qp_num); }
  LocalPort port() const override;
  uint32_t inline_bytes() const override { return config_.inline_bytes; }
  // A device counts its drops for the whole port, if at all.
  EngineCounters counters() const override { return {.port_breaks = port_breaks_.value()}; }

  absl::Status CheckPath(const Address& remote, uint32_t mtu_bytes) const override;
  bool HasAdvanced(Psn own, Psn peers) override;
  absl::Status ToInit() override;
  absl::Status ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) override;
  absl::Status ToReadyToSend(Psn first_psn) override;
  absl::Status ToError() override;
  absl::Status ToReset() override;

  absl::Status PostReceives(std::span<const ReceiveRequest> requests) override;
  absl::Status PostSends(std::span<const SendRequest> requests) override;
  void NoteSendCompleted(bool more_outstanding) override;

 private:
  // Which events matter: none, all but the GID table's, or all.
  enum class Phase { kStopped, kUnconnected, kConnected };

  struct Path {
    PortInfo port;
    GidEntry gid;
  };

  VerbsQueuePair(std::unique_ptr<CompletionQueues::Reservation> reservation, QueuePairHandle handle,
                 const Shared& device, QueuePairConfig config, GidEntry gid);

  absl::StatusOr<Path> FindPath(const Address& remote, uint32_t mtu_bytes) const;
  void SetPhase(Phase phase);

  void OnEvent(const ibv_async_event& event) override;
  void OnTick() override;
  // These need phase_mutex_.
  void LookAtGid();
  void LookForSilence();
  void Fail(const absl::Status& failure);

  const std::unique_ptr<CompletionQueues::Reservation> reservation_;
  // Replaced under phase_mutex_, while the worker has no use for it.
  QueuePairHandle handle_;
  const Shared device_;
  QueuePairConfig config_;
  GidEntry gid_;
  std::optional<uint8_t> hop_limit_;

  // Orders events against control methods. Never held across a call that may be slow.
  std::mutex phase_mutex_;
  Phase phase_ = Phase::kStopped;
  // Set while the connection's address is not in the GID table.
  std::optional<Clock::time_point> gid_gone_since_;
  // Where that address was last seen.
  uint32_t gid_seen_at_ = 0;
  Counter port_breaks_;
  std::optional<SilenceWatch> silence_;
  // The worker writes these two for that.
  std::atomic<bool> sending_ = false;
  Counter send_completions_;
};

}  // namespace rdmad::verbs

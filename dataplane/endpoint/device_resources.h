#pragma once

#include <memory>
#include <shared_mutex>

#include "dataplane/endpoint.h"
#include "dataplane/endpoint/endpoint_memory.h"
#include "dataplane/endpoint/loss_signs.h"
#include "dataplane/endpoint/registered_buffer.h"
#include "dataplane/endpoint/status_tracker.h"
#include "dataplane/placement/device_pool.h"
#include "dataplane/worker/endpoint_queues.h"
#include "dataplane/worker/image_queue.h"
#include "dataplane/worker/receive_queue.h"

namespace rdmad {

// All that an endpoint has on one device and address: the protection domain, the registrations,
// the queue pair, and its queues on the worker. An endpoint that moves gets a new one.
class DeviceResources {
 public:
  // These outlive it.
  struct Owner {
    const EndpointConfig& config;
    const EndpointMemory& memory;
    const FrameCallbacks& callbacks;
    StatusTracker& status;
  };

  static absl::StatusOr<std::shared_ptr<DeviceResources>> Create(
      const Owner& owner, DevicePool& devices, Placement placement,
      std::shared_ptr<DevicePool::Watcher> watcher);

  // The first group is thread-safe.

  const Placement& placement() const { return placement_; }
  Worker& worker() const { return worker_; }
  void AddCounts(EndpointStats& stats) const;
  // `bytes` lie in the region.
  absl::StatusOr<LocalRange> RangeOf(std::span<std::byte> bytes) const;
  absl::StatusOr<std::unique_ptr<SendBuffer>> MakeSendBuffer(Mapping memory);
  absl::Status AddTap(const std::shared_ptr<PacketTap>& tap) const;
  void RemoveTap(const PacketTap& tap) const;
  // These three do not wait for the worker.
  void Send(std::span<const Message> messages, SendDone done);
  void ResumeReceiving();
  // Tells the readers of a connection, a reset, or the failure `why`.
  void Announce(EventKind kind, const absl::Status& why = {});

  // The rest is for whoever drives the queue pair, one at a time.

  QueuePair& queue_pair() const { return *queue_pair_; }
  Marking marking() const;
  // These four are for before a removal.
  Quirks quirks() const { return lease_->device().quirks(); }
  uint32_t worker_index() const { return lease_->worker_index(); }
  bool has_clock() const { return lease_->device().has_clock(); }
  uint32_t rkey() const { return binding_->registration->rkey(); }

  // Takes the queue pair from RESET to INIT, with receives posted.
  absl::Status Start();
  // Before each connect.
  void ExpectPeer(const Gid& peer);
  // Now and then. Tells the readers if the port has dropped what may have been theirs.
  void LookAtPort();
  // Now and then. Returns false if that takes a reset.
  bool FollowNetwork();
  // Takes it to the error state, and ends all that is posted with `cause`. Frames that had
  // completed are published: the sender was told that they arrived.
  void Drain(absl::Status cause);
  // After a drain, to make room under the limit on locked memory.
  void DeregisterSlots() { slots_registration_.reset(); }

  // Whether its device has been removed, and is waiting for Release.
  bool must_release() const { return lease_ != nullptr && lease_->device().is_removed(); }
  // After a drain: lets go of the device, and from then on refuses everything with `why`.
  void Release(const absl::Status& why);
  const absl::Status& removal() const { return removal_; }

 private:
  DeviceResources(const Owner& owner, Placement placement, std::unique_ptr<DevicePool::Lease> lease)
      : owner_(owner),
        worker_(lease->worker()),
        placement_(std::move(placement)),
        lease_(std::move(lease)) {}

  ProtectionDomain& domain() const { return binding_ != nullptr ? *binding_->domain : *domain_; }
  absl::Status RegisterMemory();
  absl::Status BindRegion();
  absl::Status AddHelpers(DevicePool& devices);
  absl::Status CreateQueues();
  std::unique_ptr<ReceiveQueue> MakeReceiveQueue();
  std::unique_ptr<ImageQueue> MakeImageQueue();
  ImageIntake MakeIntake();
  void WatchForUnseenLoss(bool has_counter);
  QueuePairConfig ConfigureQueuePair();
  PortTally Tally(Clock::duration age) const;
  bool LookAtLinks();
  void Tell(void (Announcer::*news)(uint64_t));

  const Owner owner_;
  Worker& worker_;
  Placement placement_;
  // Guards what belongs to the device, for the thread-safe methods. Only Release takes it alone.
  mutable std::shared_mutex device_mutex_;
  absl::Status removal_;

  // These are destroyed from the bottom up: the queue pair, then the registration.
  std::unique_ptr<DevicePool::Lease> lease_;
  // On the other workers that read its sockets.
  std::vector<std::unique_ptr<DevicePool::Lease>> helpers_;
  // One of these two is set.
  std::shared_ptr<Region::Binding> binding_;
  std::unique_ptr<ProtectionDomain> domain_;
  std::unique_ptr<Framer> framer_;
  // Null but for UDP.
  std::unique_ptr<DatagramFramer> datagrams_;
  std::unique_ptr<Registration> slots_registration_;
  std::unique_ptr<Receiver> receives_;
  // That, if the frames are images.
  ImageQueue* images_ = nullptr;
  std::unique_ptr<QueuePair> queue_pair_;
  std::unique_ptr<EndpointQueues> queues_;
  SendRegistrations send_registrations_;
  // Each is set if nothing else would show such a loss.
  std::optional<PortSigns> port_signs_;
  std::optional<LinkSigns> link_signs_;
  // At the last connect, or at the start.
  uint64_t frames_before_ = 0;
  uint64_t network_changes_ = 0;
  uint64_t port_breaks_ = 0;
};

}  // namespace rdmad

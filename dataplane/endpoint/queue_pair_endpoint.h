#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "dataplane/endpoint.h"
#include "dataplane/endpoint/region.h"
#include "dataplane/endpoint/registered_buffer.h"
#include "dataplane/frames/reader_ledger.h"
#include "dataplane/placement/device_pool.h"
#include "dataplane/placement/placement.h"
#include "dataplane/worker/endpoint_queues.h"

namespace rdmad {

// The one kind of Endpoint, on either engine. setup.cc puts it together, and seat.cc gives it its
// place on a device.
class QueuePairEndpoint final : public Endpoint {
 public:
  struct Supplies {
    DevicePool& devices;
    Allocator& allocator;
    RegionPool& regions;
    // If not empty, the slots go there.
    std::span<std::byte> own_slots;
  };

  static absl::StatusOr<std::unique_ptr<Endpoint>> Create(const Supplies& supplies,
                                                          const EndpointConfig& config,
                                                          EndpointCallbacks callbacks);
  ~QueuePairEndpoint() override;

  EndpointStatus status() const override;
  EndpointStats stats() const override;
  const std::shared_ptr<ReaderLedger>& readers() const override { return readers_; }
  absl::StatusOr<ReaderStats> DeleteReader(const std::string& name, bool force) override {
    return readers_->Delete(name, force);
  }
  std::span<std::byte> region() const override {
    return region_ != nullptr ? region_->bytes() : std::span<std::byte>();
  }
  absl::StatusOr<LocalRange> RegionRange(uint64_t offset, uint64_t length) override;
  absl::Status CheckRemote(const Address& remote) override;
  bool can_move() const override { return can_move_; }
  absl::Status Move(const Gid& address, std::string_view reason,
                    std::optional<Generation> generation) override;
  absl::Status MoveTowards(std::span<const Gid> peers,
                           std::optional<Generation> generation) override;
  absl::Status Connect(const Address& remote, bool replace, std::optional<Generation> generation,
                       std::optional<Psn> own_psn) override;
  absl::Status Fail(const absl::Status& cause, std::optional<Generation> generation) override;
  absl::Status Reset(std::optional<Generation> generation) override;
  absl::Status Stop(std::optional<Generation> generation) override;
  absl::Status Delete(std::optional<Generation> generation) override;
  absl::Status DeleteUnlessPending(std::optional<Generation> generation) override;
  absl::StatusOr<std::unique_ptr<SendBuffer>> AllocateSendBuffer(size_t bytes) override;
  absl::StatusOr<std::unique_ptr<SendBuffer>> RegisterSendBuffer(
      std::span<std::byte> memory) override;
  absl::Status Send(std::span<const Message> messages, SendDone done,
                    std::optional<Generation> generation) override;
  absl::StatusOr<Quota::Share> Charge(uint64_t bytes) override { return allocator_.Charge(bytes); }
  absl::StatusOr<std::shared_ptr<PacketTap>> AddTap() override;
  void RemoveTap(const PacketTap& tap) override;

 private:
  // The parts that belong to one device and address. They are destroyed from the bottom up: the
  // queue pair, then the registration.
  struct Seat {
    ProtectionDomain& domain() const { return binding != nullptr ? *binding->domain : *own_domain; }
    Worker& worker() const { return *owner; }

    // Guards what belongs to the device, for those who lack control_mutex_. It is exclusive only to
    // take that away, and to set `removal`.
    mutable std::shared_mutex device_mutex;
    absl::Status removal;

    Worker* owner = nullptr;
    Placement placement;
    std::unique_ptr<DevicePool::Lease> lease;
    // One of these two is set.
    std::shared_ptr<Region::Binding> binding;
    std::unique_ptr<ProtectionDomain> own_domain;
    std::unique_ptr<Framer> framer;
    // Null but for UDP.
    std::unique_ptr<DatagramFramer> datagrams;
    std::unique_ptr<Registration> slots_registration;
    std::unique_ptr<QueuePair> queue_pair;
    std::unique_ptr<ReceiveQueue> receives;
    std::unique_ptr<EndpointQueues> queues;
  };

  QueuePairEndpoint(const Supplies& supplies, FrameCallbacks callbacks)
      : devices_(supplies.devices),
        allocator_(supplies.allocator),
        frame_callbacks_(std::move(callbacks)) {}

  absl::Status Build(const Supplies& supplies, const EndpointConfig& wanted);
  absl::StatusOr<Mapping> MapSlots(const Supplies& supplies, const Placement& placement,
                                   const SlotLayout& layout, const PageLayout& pages);
  absl::Status BuildSlots(const Supplies& supplies, const Placement& placement,
                          const EndpointConfig& wanted);
  absl::StatusOr<std::shared_ptr<Seat>> BuildSeat(Placement placement);
  absl::Status BindRegion(Seat& seat);
  absl::Status BuildQueuePair(Seat& seat);
  void Describe(const Seat& seat, EndpointStatus& status) const;
  void DescribeRdma(const Seat& seat, EndpointStatus& status) const;
  void DescribeMemory(const Seat& seat, EndpointStatus& status) const;
  // For those who hold neither lock.
  std::shared_ptr<const Seat> seat() const;
  // The same, for memory that is to be registered with its device.
  std::shared_ptr<const Seat> Settle();
  absl::StatusOr<std::unique_ptr<SendBuffer>> MakeSendBuffer(Mapping memory);
  // If the device has been removed: fails for good, and frees all that it has there.
  void Vacate();

  // These need control_mutex_.
  absl::Status CheckRemoteLocked(const Address& remote) const;
  bool HasHadTraffic(const EndpointStatus& status) const;
  // Leaves any seat that it had, and enters INIT in a new generation.
  absl::Status TakeSeat(std::shared_ptr<Seat> seat);
  absl::Status ResetLocked();
  absl::Status EnterInit();
  void Drain(absl::Status cause);
  // Ends the frame log for the reason `why`, and enters `state`.
  void End(absl::Status why, EndpointState state);

  // Edits the status under its lock and reports the change.
  void Change(const std::function<void(EndpointStatus&)>& edit);
  static Generation NextGeneration();
  void BeginGeneration(EndpointStatus& status);
  absl::Status RecordFailure(absl::Status error, bool is_cause);

  DevicePool& devices_;
  Allocator& allocator_;
  const std::shared_ptr<DevicePool::Tenant> tenant_ = std::make_shared<DevicePool::Tenant>();
  const FrameCallbacks frame_callbacks_;
  EndpointConfig config_;
  // Of the region, or without one of the slots.
  PageReport pages_;

  // Held by whoever drives the queue pair, however long that takes. The worker never takes it.
  std::mutex control_mutex_;
  // Connects that queue for that lock, and may take a second each, give way to a Delete.
  std::atomic<bool> deleting_ = false;
  // Changes under control_mutex_.
  std::atomic<bool> can_move_ = false;

  // Held briefly. The worker takes it only on a failure, or if a callback sends.
  mutable std::mutex status_mutex_;
  EndpointStatus status_;
  bool error_is_cause_ = false;
  std::function<void(const EndpointStatus&)> on_change_;

  std::shared_ptr<Region> region_;
  std::unique_ptr<SharedFile> slots_file_;
  std::shared_ptr<ReaderLedger> readers_;
  // Replaced under both locks. It is destroyed before the memory.
  std::shared_ptr<Seat> seat_;
  SendRegistrations send_registrations_;
};

}  // namespace rdmad

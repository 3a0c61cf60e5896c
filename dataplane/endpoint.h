#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "dataplane/device_pool.h"
#include "dataplane/endpoint_queues.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/placement.h"
#include "dataplane/reader.h"
#include "dataplane/region.h"
#include "dataplane/send_buffer.h"

namespace rdmad {

struct EndpointCallbacks {
  FrameCallbacks frames;
  // Gets every change of state or error, in order, on whichever thread made it, which may be the
  // worker. It must not block or call the endpoint.
  std::function<void(const EndpointStatus&)> on_change;
};

// A queue pair with its slots and frame log, on either engine. Thread-safe. The methods that change
// its state, and the destructor, block, and must not be called from a callback.
//
// Methods that take a generation refuse to act if it is given and not current.
class Endpoint {
 public:
  struct Supplies {
    DevicePool& devices;
    Allocator& allocator;
    RegionPool& regions;
    // If not empty, the slots go there.
    std::span<std::byte> own_slots;
  };

  // Returns the endpoint in INIT, with receives posted. One for UDP goes on to RTR by itself, here
  // and after a reset.
  static absl::StatusOr<std::unique_ptr<Endpoint>> Create(const Supplies& supplies,
                                                          const EndpointConfig& config,
                                                          EndpointCallbacks callbacks);
  ~Endpoint();

  // These never wait for a slow call.
  EndpointStatus status() const;
  EndpointStats stats() const;
  // For making a Reader, and for declaring and deleting named ones.
  const std::shared_ptr<ReaderLedger>& readers() const { return readers_; }
  // Null unless the slots are shared.
  const SharedFile* slots_file() const { return slots_file_.get(); }

  // Empty unless it has one.
  std::span<std::byte> region() const {
    return region_ != nullptr ? region_->bytes() : std::span<std::byte>();
  }
  // Part of the region, for a message.
  absl::StatusOr<LocalRange> RegionRange(uint64_t offset, uint64_t length);

  // Whether `remote` is an address that this endpoint could reach. Changes nothing.
  absl::Status CheckRemote(const Address& remote);

  // Whether it may yet move: it was given no address, and has had no peer and nothing to send.
  bool can_move() const { return can_move_; }
  // If it can, moves to the address that `chosen` gives, with a new QPN and generation. The slots,
  // the region and the readers stay.
  absl::Status Move(const AddressChoice::Chosen& chosen, std::optional<Generation> generation = {});
  // The same, to the best address for a peer that has any of `peers`, if there is a route to one.
  absl::Status MoveTowards(std::span<const Gid> peers, std::optional<Generation> generation = {});

  // INIT to RTR to RTS. Connecting again to the same peer changes nothing. With another peer, or in
  // ERROR, it is refused, unless `replace` allows a reset first. `own_psn` is for a peer that
  // dictates it, as rdma_cm does.
  absl::Status Connect(const Address& remote, bool replace = false,
                       std::optional<Generation> generation = {}, std::optional<Psn> own_psn = {});
  // Enters ERROR, for a cause that the queue pair cannot see, like the peer having gone.
  absl::Status Fail(const absl::Status& cause, std::optional<Generation> generation = {});
  // Back to INIT, with a new PSN and generation. The QPN, slots and frame log stay.
  absl::Status Reset(std::optional<Generation> generation = {});

  // Publishes the frames that have arrived, ends every send, and takes no more frames, for good.
  // Readers go on to the end of the log. Stopping again changes nothing.
  absl::Status Stop(std::optional<Generation> generation = {});

  // Stops, and throws out the lossless readers that have frames pending.
  absl::Status Close(std::optional<Generation> generation = {});
  // Refuses instead. If the frames arrive during the call, that leaves the endpoint stopped.
  absl::Status CloseUnlessPending(std::optional<Generation> generation = {});

  absl::StatusOr<std::unique_ptr<SendBuffer>> AllocateSendBuffer(size_t bytes);
  // The same from the caller's own memory, which must outlive the buffer.
  absl::StatusOr<std::unique_ptr<SendBuffer>> RegisterSendBuffer(std::span<std::byte> memory);

  // Queues `messages` behind those already queued. If the result is OK, `done` will be called once,
  // on the worker, and `messages` and their bytes must stay untouched until then. PlanOneSided
  // makes those of a WRITE or READ.
  absl::Status Send(std::span<const Message> messages, SendDone done,
                    std::optional<Generation> generation = {});

  // Counts memory that is used on its behalf towards the data plane's limit.
  absl::StatusOr<Quota::Share> Charge(uint64_t bytes) { return allocator_.Charge(bytes); }

  // Copies the soft engine's packets until the tap is removed, or replaced by another.
  absl::StatusOr<std::shared_ptr<PacketTap>> AddTap();
  void RemoveTap(const PacketTap& tap);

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

  Endpoint(const Supplies& supplies, FrameCallbacks callbacks)
      : devices_(supplies.devices),
        allocator_(supplies.allocator),
        frame_callbacks_(std::move(callbacks)) {}

  absl::Status Build(const Supplies& supplies);
  absl::StatusOr<Mapping> MapSlots(const Supplies& supplies, const Placement& placement,
                                   const SlotLayout& layout, const PageLayout& pages);
  absl::Status BuildSlots(const Supplies& supplies, const Placement& placement);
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
  // Connects that queue for that lock, and may take a second each, give way to a Close.
  std::atomic<bool> closing_ = false;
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

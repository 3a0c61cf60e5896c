#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "dataplane/endpoint/device_resources.h"

namespace rdmad {

// Takes an endpoint from state to state, and from device to device. Endpoint describes each step.
// Thread-safe.
class StateMachine {
 public:
  StateMachine(const DeviceResources::Owner& owner, DevicePool& devices)
      : owner_(owner), status_(owner.status), devices_(devices) {}
  ~StateMachine();

  // Enters INIT for the first time, or STOPPED.
  absl::Status Start(const Placement& placement, bool is_stopped);

  std::shared_ptr<DeviceResources> device() const;
  // The same, after which it stays there: for memory that is to be registered with the device.
  std::shared_ptr<DeviceResources> SettledDevice();
  // Without a lock, for an endpoint that has had a peer and so can no longer move.
  DeviceResources& connected_device() const { return *device_; }
  bool can_move() const { return can_move_; }

  // For each change of the status, under its lock.
  void TellReaders(const EndpointStatus& status);

  absl::Status Move(const AddressChoice::Chosen& chosen, std::optional<Generation> generation);
  absl::Status CheckRemote(const Address& remote);
  absl::Status Connect(const Address& remote, bool replace, std::optional<Generation> generation,
                       std::optional<Psn> own_psn);
  absl::Status Fail(const absl::Status& cause, std::optional<Generation> generation);
  absl::Status Reset(std::optional<Generation> generation);
  absl::Status Stop(std::optional<Generation> generation);
  absl::Status Delete(std::optional<Generation> generation);
  absl::Status DeleteUnlessPending(std::optional<Generation> generation);
  void Suspend();
  // The destructor is not to delete it, since it lives on in its files.
  void set_kept(bool is_kept) { is_kept_ = is_kept; }

 private:
  EndpointStatus status() const { return status_.status(); }
  ReaderLedger& readers() const { return *owner_.memory.readers; }
  absl::StatusOr<std::shared_ptr<DeviceResources>> Open(const Placement& placement) const {
    return DeviceResources::Create(owner_, devices_, placement, watcher_);
  }
  // Twice a second.
  void LookAtDevice();

  // These need mutex_.
  // Fails for good, and frees all that it has there.
  void LeaveRemovedDevice();
  absl::Status CheckActive(std::optional<Generation> generation) const;
  absl::Status CheckRemoteLocked(const Address& remote) const;
  bool HasHadTraffic(const EndpointStatus& status) const;
  // Leaves any device that it had, and enters INIT in a new generation.
  absl::Status SwitchTo(std::shared_ptr<DeviceResources> device);
  absl::Status EnterReadyToReceive(const Address& remote, uint32_t mtu_bytes);
  absl::Status ResetLocked();
  absl::Status EnterInit();
  // Ends the frame log for the reason `why`, and enters `state`.
  void End(absl::Status why, EndpointState state);

  const DeviceResources::Owner owner_;
  StatusTracker& status_;
  DevicePool& devices_;
  const std::shared_ptr<DevicePool::Watcher> watcher_ = std::make_shared<DevicePool::Watcher>();

  // Held by whoever drives the queue pair, however long that takes. The worker never takes it.
  std::mutex mutex_;
  // Connects that queue for that lock, and may take a second each, give way to a Delete.
  std::atomic<bool> deleting_ = false;
  // They try only once, too, when this is set.
  std::atomic<bool> suspending_ = false;
  std::atomic<bool> is_kept_ = false;
  // These two change under mutex_.
  bool is_suspended_ = false;
  std::atomic<bool> can_move_ = false;
  // Replaced under mutex_ and the status's lock.
  std::shared_ptr<DeviceResources> device_;
  // Under the status's lock.
  struct Told {
    Generation generation = 0;
    // Whether its end would be news.
    bool has_begun = false;
    absl::Status error;
  } told_;
};

}  // namespace rdmad

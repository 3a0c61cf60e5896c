#include "dataplane/endpoint/state_machine.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint/describe.h"
#include "dataplane/endpoint_checks.h"

namespace rdmad {
namespace {

absl::Status ShuttingDown() { return absl::UnavailableError("rdmad is shutting down"); }
absl::Status Deleted() { return absl::NotFoundError("the endpoint was deleted"); }

}  // namespace

StateMachine::~StateMachine() {
  watcher_->Set(nullptr);
  if (device_ != nullptr && is_kept_) {
    Suspend();
    readers().DropHooks();
    device_->worker().Run([] {});
  } else if (device_ != nullptr) {
    Delete({}).IgnoreError();
  }
  if (owner_.memory.readers != nullptr) readers().DropHooks();
}

absl::Status StateMachine::Start(const Placement& placement, bool is_stopped) {
  RDMAD_ASSIGN_OR_RETURN(auto first, Open(placement));
  std::unique_lock lock(mutex_);
  can_move_ = owner_.config.leaves_address_open();
  is_suspended_ = is_stopped;
  RDMAD_RETURN_IF_ERROR(SwitchTo(std::move(first)));
  if (is_stopped) End(absl::OkStatus(), EndpointState::kStopped);
  lock.unlock();
  watcher_->Set([this] { LookAtDevice(); });
  return absl::OkStatus();
}

std::shared_ptr<DeviceResources> StateMachine::device() const {
  return status_.Inspect([this](const EndpointStatus&) { return device_; });
}

std::shared_ptr<DeviceResources> StateMachine::SettledDevice() {
  if (can_move_) {
    const std::lock_guard lock(mutex_);
    can_move_ = false;
  }
  return device();
}

absl::Status StateMachine::Move(const AddressChoice::Chosen& chosen,
                                std::optional<Generation> generation) {
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckActive(generation));
  if (!can_move_) return absl::OkStatus();
  const std::string context =
      absl::StrFormat("cannot move to %s, which is %s", chosen.address.ToIpString(), chosen.reason);
  const absl::StatusOr<Placement> placement = ChoosePlacement(owner_.config, chosen);
  if (!placement.ok()) return WithContext(context, placement.status());
  if (placement->port.gid == device_->placement().port.gid) return absl::OkStatus();

  absl::StatusOr<std::shared_ptr<DeviceResources>> next = Open(*placement);
  absl::Status moved = next.status();
  if (absl::IsResourceExhausted(moved) && device_->placement().engine == Engine::kVerbs) {
    // An ordinary user's limit on locked memory holds the default slots only once.
    device_->Drain(absl::AbortedError("the endpoint has moved"));
    device_->DeregisterSlots();
    next = Open(*placement);
    moved = next.status();
    if (!next.ok()) next = Open(device_->placement());
    if (!next.ok()) status_.RecordFailure(next.status(), true).IgnoreError();
  }
  if (next.ok()) moved.Update(SwitchTo(*std::move(next)));
  return moved.ok() ? moved : WithContext(context, moved);
}

absl::Status StateMachine::SwitchTo(std::shared_ptr<DeviceResources> device) {
  if (device_ != nullptr) device_->Drain(absl::AbortedError("the endpoint has moved"));
  status_.BeginGeneration(readers().log().end(), [&](EndpointStatus& status) {
    device_.swap(device);
    Describe(owner_.memory, *device_, status);
  });
  const absl::Status entered = is_suspended_ ? absl::OkStatus() : EnterInit();
  return entered.ok() ? entered : status_.RecordFailure(entered, true);
}

void StateMachine::TellReaders(const EndpointStatus& status) {
  if (told_.generation != status.generation) {
    if (told_.has_begun) device_->Announce(EventKind::kReset);
    told_ = {.generation = status.generation};
  }
  if (status.state == EndpointState::kReadyToSend) device_->Announce(EventKind::kConnected);
  if (!status.error.ok() && std::exchange(told_.error, status.error) != status.error) {
    device_->Announce(EventKind::kFailed, status.error);
  }
  told_.has_begun |=
      status.state == EndpointState::kReadyToReceive || status.remote || !status.error.ok();
}

void StateMachine::LookAtDevice() {
  // Whoever has the lock may take a second, and all other endpoints would wait.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  if (device_->must_release()) return LeaveRemovedDevice();
  if (!device_->removal().ok()) return;
  const EndpointState state = status_.Inspect([](const EndpointStatus& now) { return now.state; });
  if (state == EndpointState::kReadyToReceive || state == EndpointState::kReadyToSend) {
    device_->LookAtPort();
    // A failure becomes the endpoint's error.
    if (!is_suspended_ && !device_->FollowNetwork()) ResetLocked().IgnoreError();
  }
}

void StateMachine::LeaveRemovedDevice() {
  const absl::Status why = absl::FailedPreconditionError(absl::StrFormat(
      "RDMA device %s has been removed; when it is back, delete the endpoint and create it again",
      Quote(device_->placement().port.device)));
  can_move_ = false;
  device_->Drain(why);
  if (CheckRunning(status(), {}).ok()) status_.ReplaceFailure(why);
  device_->Release(why);
}

absl::Status StateMachine::CheckActive(std::optional<Generation> generation) const {
  RDMAD_RETURN_IF_ERROR(CheckRunning(status(), generation));
  return is_suspended_ ? ShuttingDown() : absl::OkStatus();
}

absl::Status StateMachine::CheckRemote(const Address& remote) {
  const std::lock_guard lock(mutex_);
  return CheckRemoteLocked(remote);
}

absl::Status StateMachine::CheckRemoteLocked(const Address& remote) const {
  const EndpointStatus now = status();
  RDMAD_RETURN_IF_ERROR(CheckCanConnectTo(now, remote));
  return device_->queue_pair().CheckPath(remote, PathMtu(now.local, remote));
}

absl::Status StateMachine::Connect(const Address& remote, bool replace,
                                   std::optional<Generation> generation,
                                   std::optional<Psn> own_psn) {
  const std::lock_guard lock(mutex_);
  const EndpointStatus before =
      deleting_ ? EndpointStatus{.state = EndpointState::kDeleted} : status();
  RDMAD_RETURN_IF_ERROR(CheckRunning(before, generation));
  RDMAD_RETURN_IF_ERROR(CheckActive({}));
  RDMAD_RETURN_IF_ERROR(CheckRemoteLocked(remote));
  // A peer that has restarted with the same numbers would have its frames taken for repeats.
  if (IsConnectedTo(before, remote) && !(replace && HasHadTraffic(before))) return absl::OkStatus();
  if (absl::Status unconnected = CheckUnconnected(before); !unconnected.ok()) {
    if (!replace) return unconnected;
    RDMAD_RETURN_IF_ERROR(ResetLocked());
  }

  Address local = status().local;
  local.psn = own_psn.value_or(local.psn);
  const uint32_t mtu_bytes = PathMtu(local, remote);
  device_->ExpectPeer(remote.gid);
  RDMAD_RETURN_IF_ERROR(EnterReadyToReceive(remote, mtu_bytes));
  can_move_ = false;
  // From here on packets arrive, and the first may already have broken the connection.
  status_.Change([&](EndpointStatus& status) {
    if (status.error.ok()) status.state = EndpointState::kReadyToReceive;
    status.local = local;
    status.remote = remote;
    status.path_mtu_bytes = mtu_bytes;
    const LocalPort port = device_->queue_pair().port();
    if (status.settings.place.gid_index) status.settings.place.gid_index = port.gid_index;
    status.settings.marking = device_->marking().Along(remote.route);
    if (port.hop_limit) status.settings.marking.hop_limit = *port.hop_limit;
  });
  if (absl::Status ready = device_->queue_pair().ToReadyToSend(local.psn); !ready.ok()) {
    // Only a symptom, if it was the peer that moved the queue pair to the error state.
    absl::Status error = status_.RecordFailure(std::move(ready), false);
    device_->queue_pair().ToError().IgnoreError();
    return error;
  }
  status_.Advance(EndpointState::kReadyToSend);
  return absl::OkStatus();
}

// A device's step times out now and then, as when the peer is slow to answer ARP.
absl::Status StateMachine::EnterReadyToReceive(const Address& remote, uint32_t mtu_bytes) {
  constexpr int kMostTries = 5;
  for (int tries = 1;; ++tries) {
    absl::Status entered = device_->queue_pair().ToReadyToReceive(remote, mtu_bytes);
    if (!absl::IsUnavailable(entered) || tries == kMostTries || deleting_ || suspending_)
      return entered;
  }
}

bool StateMachine::HasHadTraffic(const EndpointStatus& status) const {
  return readers().log().end() > status.first_sequence ||
         device_->queue_pair().HasAdvanced(status.local.psn, status.remote->psn);
}

absl::Status StateMachine::Fail(const absl::Status& cause, std::optional<Generation> generation) {
  if (cause.ok()) return absl::InvalidArgumentError("the cause is OK; give an error");
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckActive(generation));
  device_->Drain(cause);
  status_.RecordFailure(cause, true).IgnoreError();
  return absl::OkStatus();
}

absl::Status StateMachine::Reset(std::optional<Generation> generation) {
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckActive(generation));
  return ResetLocked();
}

absl::Status StateMachine::ResetLocked() {
  RDMAD_RETURN_IF_ERROR(device_->removal());
  device_->Drain(absl::AbortedError("the endpoint was reset; connect it again"));
  QueuePair& queue_pair = device_->queue_pair();
  absl::Status reset = queue_pair.ToReset();
  status_.BeginGeneration(readers().log().end(), [&](EndpointStatus& status) {
    const Qpn before = std::exchange(status.local.qpn, queue_pair.qpn());
    status.former_qpn = before != status.local.qpn ? std::optional(before) : std::nullopt;
    status.settings.marking = device_->marking();
  });
  if (reset.ok()) reset = EnterInit();
  return reset.ok() ? reset : status_.RecordFailure(reset, true);
}

absl::Status StateMachine::EnterInit() {
  RDMAD_RETURN_IF_ERROR(device_->Start());
  status_.Advance(EndpointState::kInit);
  if (!owner_.config.captures_udp()) return absl::OkStatus();
  RDMAD_RETURN_IF_ERROR(device_->queue_pair().ToReadyToReceive({}, 0));
  status_.Advance(EndpointState::kReadyToReceive);
  return absl::OkStatus();
}

absl::Status StateMachine::Stop(std::optional<Generation> generation) {
  const std::lock_guard lock(mutex_);
  const EndpointStatus before = status();
  RDMAD_RETURN_IF_ERROR(CheckCurrent(before, generation));
  if (before.state == EndpointState::kStopped) return absl::OkStatus();
  device_->Drain(absl::AbortedError("the endpoint was stopped"));
  End(absl::OkStatus(), EndpointState::kStopped);
  return absl::OkStatus();
}

absl::Status StateMachine::Delete(std::optional<Generation> generation) {
  // With a generation it may yet be refused, and must then have changed nothing.
  if (!generation) deleting_ = true;
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status(), generation));
  device_->Drain(absl::AbortedError("the endpoint was deleted"));
  readers().DiscardPending(Deleted());
  readers().Forget();
  End(Deleted(), EndpointState::kDeleted);
  return absl::OkStatus();
}

absl::Status StateMachine::DeleteUnlessPending(std::optional<Generation> generation) {
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status(), generation));
  RDMAD_RETURN_IF_ERROR(readers().CheckNothingPending());
  device_->Drain(absl::AbortedError("the endpoint was deleted"));
  if (absl::Status late = readers().CheckNothingPending(); !late.ok()) {
    End(absl::OkStatus(), EndpointState::kStopped);
    return WithContext("frames arrived during the delete, so the endpoint is only stopped", late);
  }
  readers().Forget();
  End(Deleted(), EndpointState::kDeleted);
  return absl::OkStatus();
}

void StateMachine::Suspend() {
  suspending_ = true;
  const std::lock_guard lock(mutex_);
  readers().Suspend();
  if (!std::exchange(is_suspended_, true)) device_->Drain(ShuttingDown());
}

void StateMachine::End(absl::Status why, EndpointState state) {
  readers().End(std::move(why));
  status_.Change([state](EndpointStatus& status) { status.state = state; });
  // Whatever a send or a release has queued for the worker meanwhile is over when this returns.
  device_->worker().Run([] {});
}

}  // namespace rdmad

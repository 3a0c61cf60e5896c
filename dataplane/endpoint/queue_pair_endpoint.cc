#include "dataplane/endpoint/queue_pair_endpoint.h"

#include <algorithm>
#include <atomic>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "dataplane/base/range.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/checks.h"

namespace rdmad {
namespace {

// How long a drain may go without a completion. A working device flushes in microseconds, and one
// that has failed may never.
constexpr std::chrono::milliseconds kDrainPatience{500};
constexpr std::chrono::milliseconds kLastPollPatience{2};

absl::Status Deleted() { return absl::NotFoundError("the endpoint was deleted"); }

absl::Status CheckCanStart(const EndpointStatus& status, std::span<const Message> messages) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(status.config));
  uint64_t longest = 0;
  uint64_t longest_send = 0;
  for (const Message& message : messages) {
    if (message.gather.size() >
        (message.operation == Operation::kSend ? status.config.gather_ranges : 0)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the message has %d ranges, but only a SEND gathers, and this endpoint's at most %d; "
          "give fewer, or create it with a larger options.gather_ranges",
          message.gather.size(), status.config.gather_ranges));
    }
    longest = std::max(longest, message.length());
    if (message.operation == Operation::kSend) {
      longest_send = std::max(longest_send, message.length());
    } else if (message.operation == Operation::kRead) {
      RDMAD_RETURN_IF_ERROR(CheckCanPost(status, Operation::kRead));
    }
  }
  if (longest > status.port_max_message_bytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the message has %d bytes, but the endpoint sends at most %d; send less",
                        longest, status.port_max_message_bytes));
  }
  return CheckCanSend(status, longest_send);
}

}  // namespace

// The time in nanoseconds, so that no later process repeats it either.
Generation QueuePairEndpoint::NextGeneration() {
  static std::atomic<Generation> last = 0;
  const Generation now = UnixNanos();
  Generation seen = last;
  while (!last.compare_exchange_weak(seen, std::max(seen + 1, now))) {
  }
  return std::max(seen + 1, now);
}

QueuePairEndpoint::~QueuePairEndpoint() {
  tenant_->OnRemoval(nullptr);
  if (seat_ != nullptr) Delete({}).IgnoreError();
  if (readers_ != nullptr) readers_->DropHooks();
}

EndpointStatus QueuePairEndpoint::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

std::shared_ptr<const QueuePairEndpoint::Seat> QueuePairEndpoint::seat() const {
  const std::lock_guard lock(status_mutex_);
  return seat_;
}

std::shared_ptr<const QueuePairEndpoint::Seat> QueuePairEndpoint::Settle() {
  if (can_move_) {
    const std::lock_guard lock(control_mutex_);
    can_move_ = false;
  }
  return seat();
}

EndpointStats QueuePairEndpoint::stats() const {
  const std::shared_ptr<const Seat> now = seat();
  const std::shared_lock lock(now->device_mutex);
  ReaderLedger::Counts counts = readers_->Count();
  EndpointStats stats{.frame_count = counts.frames,
                      .byte_count = now->receives->byte_count(),
                      .last_frame_ns = now->receives->last_frame_ns(),
                      .unread_count = counts.unread,
                      .sent_count = now->queues->sends().message_count(),
                      .sent_byte_count = now->queues->sends().byte_count(),
                      .read_byte_count = now->queues->sends().read_byte_count(),
                      .framing = now->framer->counts(),
                      .engine = now->queue_pair->counters(),
                      .readers = std::move(counts.readers)};
  if (now->datagrams != nullptr) {
    DatagramFramer::Counts datagrams = now->datagrams->counts();
    stats.engine.drops.merge(datagrams.drops);
    stats.framing.counter = datagrams.counter;
    stats.destination_frames = std::move(datagrams.frames);
    stats.longest_too_large = datagrams.longest_too_large;
  }
  stats.engine.drops["too_large"] += now->queues->oversized_messages();
  if (stats.framing.reused_pages) stats.engine.drops["unknown_page"] = stats.framing.unknown_pages;
  return stats;
}

absl::StatusOr<LocalRange> QueuePairEndpoint::RegionRange(uint64_t offset, uint64_t length) {
  if (region_ == nullptr) {
    return absl::FailedPreconditionError(
        "a local offset is into the endpoint's region, and it has none; create it with one");
  }
  const std::span<std::byte> bytes = region_->bytes();
  if (!RangeFits(offset, length, bytes.size())) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%d bytes at local offset %d go past the end of the region of %d bytes; "
                        "give a range within it",
                        length, offset, bytes.size()));
  }
  const std::shared_ptr<const Seat> settled = Settle();
  const std::shared_lock lock(settled->device_mutex);
  RDMAD_RETURN_IF_ERROR(settled->removal);
  return settled->binding->registration->RangeOf(bytes.subspan(offset, length));
}

absl::Status QueuePairEndpoint::CheckRemote(const Address& remote) {
  const std::lock_guard lock(control_mutex_);
  return CheckRemoteLocked(remote);
}

absl::Status QueuePairEndpoint::CheckRemoteLocked(const Address& remote) const {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(config_));
  if (remote.mtu_bytes) RDMAD_RETURN_IF_ERROR(CheckMtu("remote.mtu_bytes", *remote.mtu_bytes));
  if (remote.gid.IsMulticastOrBroadcast()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the remote GID %s is multicast or broadcast; give the peer's own address",
                        remote.gid.ToIpString()));
  }
  const uint32_t mtu_bytes = PathMtu(status().local, remote);
  if (mtu_bytes < config_.packet_bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the remote MTU is %d, less than the peer's packets of %d bytes (options.packet_bytes); "
        "leave remote.mtu_bytes out, or give the peer the same options.packet_bytes",
        mtu_bytes, *config_.packet_bytes));
  }
  return seat_->queue_pair->CheckPath(remote, mtu_bytes);
}

absl::Status QueuePairEndpoint::Connect(const Address& remote, bool replace,
                                        std::optional<Generation> generation,
                                        std::optional<Psn> own_psn) {
  const std::lock_guard lock(control_mutex_);
  const EndpointStatus before =
      deleting_ ? EndpointStatus{.state = EndpointState::kDeleted} : status();
  RDMAD_RETURN_IF_ERROR(CheckRunning(before, generation));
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
  if (readers_->log().pages().count > 0) {
    seat_->worker().Run([this] {
      seat_->framer->page_guard().ExpectPeer();
      seat_->queues->Resume();
    });
  }
  RDMAD_RETURN_IF_ERROR(seat_->queue_pair->ToReadyToReceive(remote, mtu_bytes));
  can_move_ = false;
  // From here on packets arrive, and the first may already have broken the connection.
  Change([&](EndpointStatus& status) {
    if (status.error.ok()) status.state = EndpointState::kReadyToReceive;
    status.local = local;
    status.remote = remote;
    status.path_mtu_bytes = mtu_bytes;
    const LocalPort port = seat_->queue_pair->port();
    if (status.config.place.gid_index) status.config.place.gid_index = port.gid_index;
    status.config.hop_limit = port.hop_limit.value_or(config_.hop_limit);
  });
  if (absl::Status ready = seat_->queue_pair->ToReadyToSend(local.psn); !ready.ok()) {
    // Only a symptom, if it was the peer that moved the queue pair to the error state.
    absl::Status error = RecordFailure(std::move(ready), false);
    seat_->queue_pair->ToError().IgnoreError();
    return error;
  }
  Change([](EndpointStatus& status) {
    if (status.error.ok()) status.state = EndpointState::kReadyToSend;
  });
  return absl::OkStatus();
}

bool QueuePairEndpoint::HasHadTraffic(const EndpointStatus& status) const {
  return readers_->log().end() > status.first_sequence ||
         seat_->queue_pair->HasAdvanced(status.local.psn, status.remote->psn);
}

absl::Status QueuePairEndpoint::Fail(const absl::Status& cause,
                                     std::optional<Generation> generation) {
  if (cause.ok()) return absl::InvalidArgumentError("the cause is OK; give an error");
  const std::lock_guard lock(control_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRunning(status(), generation));
  Drain(cause);
  RecordFailure(cause, true).IgnoreError();
  return absl::OkStatus();
}

absl::Status QueuePairEndpoint::Reset(std::optional<Generation> generation) {
  const std::lock_guard lock(control_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRunning(status(), generation));
  return ResetLocked();
}

absl::Status QueuePairEndpoint::ResetLocked() {
  RDMAD_RETURN_IF_ERROR(seat_->removal);
  Drain(absl::AbortedError("the endpoint was reset; connect it again"));
  Change([this](EndpointStatus& status) { BeginGeneration(status); });
  absl::Status reset = seat_->queue_pair->ToReset();
  if (reset.ok()) reset = EnterInit();
  return reset.ok() ? reset : RecordFailure(reset, true);
}

absl::Status QueuePairEndpoint::EnterInit() {
  if (seat_->slots_registration == nullptr) {
    return absl::FailedPreconditionError(
        "the endpoint lost its registration in a move; delete it, and create it again");
  }
  RDMAD_RETURN_IF_ERROR(seat_->queue_pair->ToInit());
  absl::Status started;
  seat_->worker().Run([&] { started = seat_->queues->Start(); });
  RDMAD_RETURN_IF_ERROR(started);
  Change([](EndpointStatus& status) {
    if (status.error.ok()) status.state = EndpointState::kInit;
  });
  if (!config_.captures_udp()) return absl::OkStatus();
  RDMAD_RETURN_IF_ERROR(seat_->queue_pair->ToReadyToReceive({}, 0));
  Change([](EndpointStatus& status) {
    if (status.error.ok()) status.state = EndpointState::kReadyToReceive;
  });
  return absl::OkStatus();
}

absl::Status QueuePairEndpoint::Stop(std::optional<Generation> generation) {
  const std::lock_guard lock(control_mutex_);
  const EndpointStatus before = status();
  RDMAD_RETURN_IF_ERROR(CheckCurrent(before, generation));
  if (before.state == EndpointState::kStopped) return absl::OkStatus();
  Drain(absl::AbortedError("the endpoint was stopped"));
  End(absl::OkStatus(), EndpointState::kStopped);
  return absl::OkStatus();
}

absl::Status QueuePairEndpoint::Delete(std::optional<Generation> generation) {
  // With a generation it may yet be refused, and must then have changed nothing.
  if (!generation) deleting_ = true;
  const std::lock_guard lock(control_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status(), generation));
  Drain(absl::AbortedError("the endpoint was deleted"));
  readers_->DiscardPending(Deleted());
  End(Deleted(), EndpointState::kDeleted);
  return absl::OkStatus();
}

absl::Status QueuePairEndpoint::DeleteUnlessPending(std::optional<Generation> generation) {
  const std::lock_guard lock(control_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status(), generation));
  RDMAD_RETURN_IF_ERROR(readers_->CheckNothingPending());
  Drain(absl::AbortedError("the endpoint was deleted"));
  if (absl::Status late = readers_->CheckNothingPending(); !late.ok()) {
    End(absl::OkStatus(), EndpointState::kStopped);
    return WithContext("frames arrived during the delete, so the endpoint is only stopped", late);
  }
  End(Deleted(), EndpointState::kDeleted);
  return absl::OkStatus();
}

void QueuePairEndpoint::End(absl::Status why, EndpointState state) {
  readers_->End(std::move(why));
  Change([state](EndpointStatus& status) { status.state = state; });
  // Whatever a send or a release has queued for the worker meanwhile is over when this returns.
  seat_->worker().Run([] {});
}

// Frames that completed before the error state are published: the sender was told that they
// arrived.
void QueuePairEndpoint::Drain(absl::Status cause) {
  Worker& worker = seat_->worker();
  std::future<void> drained;
  worker.Run([&] { drained = seat_->queues->BeginDrain(std::move(cause)); });
  // A device that refuses this flushes nothing, but may have completions waiting.
  const auto patience = seat_->queue_pair->ToError().ok() ? kDrainPatience : kLastPollPatience;
  uint64_t outstanding = UINT64_MAX;
  while (drained.wait_for(patience) == std::future_status::timeout) {
    const uint64_t before = outstanding;
    worker.Run([&] { outstanding = seat_->queues->outstanding(); });
    if (outstanding == before) break;
  }
  worker.Run([&] { seat_->queues->Stop(); });
}

absl::StatusOr<std::shared_ptr<PacketTap>> QueuePairEndpoint::AddTap() {
  RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, allocator_.Charge(PacketTap::kBytes));
  auto tap = std::make_shared<PacketTap>(std::move(charge));
  const std::shared_ptr<const Seat> now = seat();
  const std::shared_lock lock(now->device_mutex);
  RDMAD_RETURN_IF_ERROR(now->queue_pair->AddTap(tap));
  return tap;
}

void QueuePairEndpoint::RemoveTap(const PacketTap& tap) {
  const std::shared_ptr<const Seat> now = seat();
  const std::shared_lock lock(now->device_mutex);
  now->queue_pair->RemoveTap(tap);
}

absl::StatusOr<std::unique_ptr<SendBuffer>> QueuePairEndpoint::MakeSendBuffer(Mapping memory) {
  const std::shared_ptr<const Seat> settled = Settle();
  const std::shared_lock lock(settled->device_mutex);
  RDMAD_RETURN_IF_ERROR(settled->removal);
  RDMAD_ASSIGN_OR_RETURN(auto registration, settled->domain().Register(memory.bytes(), {}));
  return std::make_unique<RegisteredBuffer>(std::move(memory), std::move(registration),
                                            send_registrations_);
}

absl::StatusOr<std::unique_ptr<SendBuffer>> QueuePairEndpoint::AllocateSendBuffer(size_t bytes) {
  RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, allocator_.Charge(bytes));
  RDMAD_ASSIGN_OR_RETURN(Mapping memory, Mapping::Anonymous(std::max<size_t>(bytes, 1)));
  memory.Carry(std::move(charge));
  return MakeSendBuffer(std::move(memory));
}

absl::StatusOr<std::unique_ptr<SendBuffer>> QueuePairEndpoint::RegisterSendBuffer(
    std::span<std::byte> memory) {
  if (memory.empty()) return absl::InvalidArgumentError("there is no memory to register");
  return MakeSendBuffer(Mapping::Borrowed(memory));
}

absl::Status QueuePairEndpoint::Send(std::span<const Message> messages, SendDone done,
                                     std::optional<Generation> generation) {
  if (messages.empty()) return absl::InvalidArgumentError("there are no messages to send");
  if (!done) {
    return absl::InvalidArgumentError(
        "there is no callback; give one, which tells when the messages may be reused");
  }
  // Posting under the lock keeps the send from slipping past a reset into the next generation.
  const std::lock_guard lock(status_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckCurrent(status_, generation));
  RDMAD_RETURN_IF_ERROR(CheckCanStart(status_, messages));
  seat_->worker().Post([this, messages, done = std::move(done)]() mutable {
    seat_->queues->Send(messages, std::move(done));
  });
  return absl::OkStatus();
}

void QueuePairEndpoint::Change(const std::function<void(EndpointStatus&)>& edit) {
  const std::lock_guard lock(status_mutex_);
  edit(status_);
  if (on_change_) on_change_(status_);
}

void QueuePairEndpoint::BeginGeneration(EndpointStatus& status) {
  status.state = EndpointState::kReset;
  status.generation = NextGeneration();
  status.reset_time_ns = UnixNanos();
  status.first_sequence = readers_->log().end();
  // Random, so that packets of an earlier connection fall outside the new one's sequence.
  status.local.psn =
      config_.first_psn.value_or(Psn::Truncate(absl::Uniform<uint32_t>(absl::BitGen())));
  status.remote.reset();
  status.path_mtu_bytes = 0;
  status.error = absl::OkStatus();
  error_is_cause_ = false;
}

absl::Status QueuePairEndpoint::RecordFailure(absl::Status error, bool is_cause) {
  const std::lock_guard lock(status_mutex_);
  // A flush can overtake the event that explains it, so a cause replaces a mere symptom.
  if (status_.error.ok() || (is_cause && !error_is_cause_)) {
    status_.state = EndpointState::kError;
    status_.error = std::move(error);
    error_is_cause_ = is_cause;
    if (on_change_) on_change_(status_);
  }
  return status_.error;
}

}  // namespace rdmad

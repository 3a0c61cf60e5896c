#include "dataplane/engines/verbs/queue_pair.h"

#include <endian.h>

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/error_kinds.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/port_selection.h"
#include "dataplane/engines/verbs/queue_pair_calls.h"
#include "net/interfaces.h"

namespace rdmad::verbs {
namespace {

// What most hardware uses for a request with one scatter entry.
constexpr size_t kRequestBytes = 64;
// A bond's failover takes its addresses out of the GID table for a moment.
constexpr std::chrono::seconds kGidPatience{2};

absl::StatusOr<GidEntry> ReadGid(ibv_context* context, const LocalPort& local) {
  RDMAD_ASSIGN_OR_RETURN(const PortInfo port, QueryPort(context, local.port_number));
  const auto entry = std::ranges::find(port.gids, local.gid_index, &GidEntry::index);
  if (entry != port.gids.end() && entry->gid == local.gid) return *entry;
  return absl::UnavailableError("the device's GID table changed just now; try again");
}

absl::StatusOr<uint16_t> FindPartition(ibv_context* context, const QueuePairConfig& config,
                                       uint16_t key) {
  // A subnet manager may leave a port only a limited member, which IPoIB does not show.
  constexpr uint16_t kFullMember = 0x8000;
  for (const int one : {int{key}, key & ~kFullMember}) {
    const int index = ibv_get_pkey_index(context, config.port.port_number, htobe16(one));
    if (index >= 0) return index;
  }
  if (key == Marking::kDefaultPartitionKey) return 0;
  return InvalidField("options.partition_key",
                      absl::StrFormat("options.partition_key is %#x, which port %d of RDMA device "
                                      "%s does not have; on RoCE only "
                                      "the soft engine can adopt one",
                                      key, config.port.port_number, Quote(config.port.device)));
}

std::optional<uint8_t> QueryHopLimit(ibv_qp* queue_pair) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr unused{};
  if (ibv_query_qp(queue_pair, &attributes, IBV_QP_AV, &unused) != 0 ||
      attributes.ah_attr.is_global == 0) {
    return std::nullopt;
  }
  return attributes.ah_attr.grh.hop_limit;
}

bool HasGid(ibv_context* context, uint8_t port_number, const GidEntry& gid) {
  ibv_gid_entry entry{};
  const int error = ErrnoFromResult(ibv_query_gid_ex(context, port_number, gid.index, &entry, 0));
  return error == 0 ? std::ranges::equal(entry.gid.raw, gid.gid.bytes) : error != ENODATA;
}

// Lowers `config.inline_bytes` to what the device takes, which no query tells.
absl::StatusOr<QueuePairHandle> CreateHandle(ibv_pd* domain, ibv_cq* queue,
                                             QueuePairConfig& config) {
  const bool reliable = config.transport == TransportType::kReliable;
  int error = 0;
  for (uint32_t inline_bytes = config.inline_bytes;; inline_bytes /= 2) {
    // With sq_sig_all, mlx5 would have the processor copy a short READ to its iova.
    ibv_qp_init_attr attributes{.send_cq = queue,
                                .recv_cq = queue,
                                .cap = {.max_send_wr = config.send_depth,
                                        .max_recv_wr = config.receive_depth,
                                        .max_send_sge = config.asked.gather_ranges,
                                        .max_recv_sge = 1,
                                        .max_inline_data = inline_bytes},
                                .qp_type = reliable ? IBV_QPT_RC : IBV_QPT_UC,
                                .sq_sig_all = 0};
    // bnxt_re refuses without setting it.
    errno = EINVAL;
    if (QueuePairHandle handle{ibv_create_qp(domain, &attributes)}) {
      config.inline_bytes = inline_bytes;
      return handle;
    }
    error = errno;
    if (error != EINVAL || inline_bytes == 0) break;
  }
  if (!reliable && (error == EOPNOTSUPP || error == EINVAL)) {
    return Unsupported(SystemError(error, "cannot create a UC queue pair",
                                   "many devices have none, so use RC or the soft engine"));
  }
  return PinningError(error, "cannot create a queue pair",
                      (config.receive_depth + config.send_depth) * kRequestBytes);
}

}  // namespace

absl::StatusOr<std::unique_ptr<QueuePair>> VerbsQueuePair::Create(
    ibv_pd* domain, CompletionQueues& completion_queues, const Shared& device,
    QueuePairConfig config) {
  RDMAD_ASSIGN_OR_RETURN(GidEntry gid, ReadGid(domain->context, config.port));
  RDMAD_ASSIGN_OR_RETURN(
      auto reservation,
      completion_queues.Reserve(config.receive_depth + config.send_depth, config.timed));
  RDMAD_ASSIGN_OR_RETURN(QueuePairHandle handle,
                         CreateHandle(domain, reservation->queue(), config));
  return std::unique_ptr<QueuePair>(new VerbsQueuePair(std::move(reservation), std::move(handle),
                                                       device, std::move(config), std::move(gid)));
}

VerbsQueuePair::VerbsQueuePair(std::unique_ptr<CompletionQueues::Reservation> reservation,
                               QueuePairHandle handle, const Shared& device, QueuePairConfig config,
                               GidEntry gid)
    : reservation_(std::move(reservation)),
      handle_(std::move(handle)),
      device_(device),
      config_(std::move(config)),
      gid_(std::move(gid)) {
  const RetryPolicy& retries = config_.retries;
  if (config_.transport == TransportType::kReliable && retries.rnr_retry_count == kRetryForever &&
      retries.retry_count != kRetryForever && device_.events.is_rxe()) {
    silence_.emplace(retries);
  }
  device_.events.Add(*this);
}

VerbsQueuePair::~VerbsQueuePair() { device_.events.Remove(*this); }

LocalPort VerbsQueuePair::port() const {
  LocalPort port = config_.port;
  port.gid_index = gid_.index;
  port.hop_limit = hop_limit_;
  return port;
}

absl::StatusOr<VerbsQueuePair::Path> VerbsQueuePair::FindPath(const Address& remote,
                                                              uint32_t mtu_bytes) const {
  Path path{.gid = gid_};
  RDMAD_ASSIGN_OR_RETURN(path.port, QueryPort(handle_->context, config_.port.port_number));
  RDMAD_RETURN_IF_ERROR(CheckAddressable(path.port, gid_.gid, remote,
                                         std::bit_floor(config_.port.LargestPayload(mtu_bytes))));
  RDMAD_ASSIGN_OR_RETURN(path.gid.index, FindGidIndex(path.port, gid_));
  return path;
}

absl::Status VerbsQueuePair::CheckPath(const Address& remote, uint32_t mtu_bytes) const {
  return FindPath(remote, mtu_bytes).status();
}

// A plain WRITE, a READ or part of a message makes no completion, and shows only here.
bool VerbsQueuePair::HasAdvanced(Psn own, Psn peers) {
  ibv_qp_attr now{};
  ibv_qp_init_attr unused{};
  return device_.quirks.freezes_psns ||
         ibv_query_qp(handle_.get(), &now, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &unused) != 0 ||
         Psn::Truncate(now.sq_psn) != own || Psn::Truncate(now.rq_psn) != peers;
}

absl::Status VerbsQueuePair::ToInit() {
  RDMAD_ASSIGN_OR_RETURN(const uint16_t partition_index,
                         FindPartition(handle_->context, config_, config_.marking.partition_key));
  RDMAD_RETURN_IF_ERROR(Apply(handle_.get(), verbs::ToInit(config_, partition_index), "INIT"));
  SetPhase(Phase::kUnconnected);
  return absl::OkStatus();
}

absl::Status VerbsQueuePair::ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) {
  RDMAD_ASSIGN_OR_RETURN(const Path path, FindPath(remote, mtu_bytes));
  Transition step =
      verbs::ToReadyToReceive(config_, path.port, path.gid, remote, mtu_bytes, device_.peer_reads);
  if (const uint16_t key = config_.marking.Along(remote.route).partition_key;
      key != config_.marking.partition_key) {
    RDMAD_ASSIGN_OR_RETURN(step.attributes.pkey_index,
                           FindPartition(handle_->context, config_, key));
    step.mask |= IBV_QP_PKEY_INDEX;
  }
  // On RoCE the kernel looks up the peer's MAC address in this step, which can take a second.
  if (const int error = TryToApply(handle_.get(), step)) {
    return SystemError(error,
                       absl::StrFormat("cannot connect from %s to %s", gid_.gid.ToIpString(),
                                       remote.gid.ToIpString()),
                       "check the remote GID, and that its host answers on this link");
  }
  gid_ = path.gid;
  hop_limit_ = QueryHopLimit(handle_.get());
  SetPhase(Phase::kConnected);
  // One that came during the step has been passed over.
  OnEvent({.element = {.port_num = config_.port.port_number}, .event_type = IBV_EVENT_GID_CHANGE});
  return absl::OkStatus();
}

absl::Status VerbsQueuePair::ToReadyToSend(Psn first_psn) {
  Transition step = verbs::ToReadyToSend(config_, first_psn);
  if (silence_) step.attributes.retry_cnt = kRetryForever;
  return Apply(handle_.get(), step, "RTS");
}

absl::Status VerbsQueuePair::ToError() {
  SetPhase(Phase::kStopped);
  return Apply(handle_.get(), ToState(IBV_QPS_ERR), "ERROR");
}

absl::Status VerbsQueuePair::ToReset() {
  SetPhase(Phase::kStopped);
  if (device_.reuse.Passes(handle_->pd, config_.port.port_number)) {
    return Apply(handle_.get(), ToState(IBV_QPS_RESET), "RESET");
  }
  RDMAD_ASSIGN_OR_RETURN(QueuePairHandle other,
                         CreateHandle(handle_->pd, reservation_->queue(), config_));
  // The old one goes after the lock, since that waits for its events to be handled.
  const std::lock_guard lock(phase_mutex_);
  handle_.swap(other);
  return absl::OkStatus();
}

void VerbsQueuePair::SetPhase(Phase phase) {
  const std::lock_guard lock(phase_mutex_);
  phase_ = phase;
  sending_ = false;
  gid_gone_since_.reset();
  gid_seen_at_ = gid_.index;
  if (silence_) silence_->Forget();
}

// A link that goes down is no failure: UC has nothing to lose, and RC has its retries.
void VerbsQueuePair::OnEvent(const ibv_async_event& event) {
  const std::lock_guard lock(phase_mutex_);
  if (phase_ == Phase::kStopped) return;
  if (event.event_type == IBV_EVENT_GID_CHANGE) {
    if (event.element.port_num == config_.port.port_number && phase_ == Phase::kConnected)
      LookAtGid();
    return;
  }
  // On Ethernet the interface's carrier shows it.
  if (event.event_type == IBV_EVENT_PORT_ACTIVE && config_.port.interface.empty() &&
      event.element.port_num == config_.port.port_number) {
    port_breaks_.Add(1);
  }
  const absl::Status failure = FatalFailure(
      event, handle_.get(), config_.port.device,
      config_.window ? "check the peer's rkey, address and MTU, and the region's access"
                     : "check that the peer uses only SEND, and the same MTU");
  if (!failure.ok()) Fail(failure);
}

void VerbsQueuePair::OnTick() {
  const std::lock_guard lock(phase_mutex_);
  if (phase_ == Phase::kConnected && gid_gone_since_) LookAtGid();
  if (silence_) LookForSilence();
}

void VerbsQueuePair::LookAtGid() {
  const uint8_t number = config_.port.port_number;
  GidEntry seen = gid_;
  seen.index = gid_seen_at_;
  if (!gid_gone_since_ && HasGid(handle_->context, number, seen)) return;
  const absl::StatusOr<PortInfo> port = QueryPort(handle_->context, number);
  if (const auto index = port.ok() ? FindGidIndex(*port, gid_) : port.status(); index.ok()) {
    gid_gone_since_.reset();
    gid_seen_at_ = *index;
    port_breaks_.Add(1);
    // Its acknowledgements would come from an entry that is empty.
    if (*index != gid_.index && config_.transport == TransportType::kReliable &&
        (device_.events.is_rxe() || !device_.quirks.copies_address)) {
      Fail(absl::UnavailableError("the address " + gid_.gid.ToIpString() +
                                  " was removed and added again, which ends a connection on this "
                                  "device; connect again"));
    }
    return;
  }
  if (!gid_gone_since_) gid_gone_since_ = Clock::now();
  if (Clock::now() - *gid_gone_since_ > kGidPatience) Fail(AddressGone(gid_.gid));
}

void VerbsQueuePair::LookForSilence() {
  if (phase_ != Phase::kConnected || !sending_) return silence_->Forget();
  ibv_qp_attr now{};
  ibv_qp_init_attr unused{};
  const auto port = RetryCounters::Read(*handle_->context->device, config_.port.port_number);
  if (!port || ibv_query_qp(handle_.get(), &now, IBV_QP_SQ_PSN, &unused) != 0) return;
  if (silence_->IsSilent({send_completions_.value(), Psn::Truncate(now.sq_psn), *port})) {
    Fail(SilentPeerError(config_.retries.retry_count, config_.retries.ack_timeout_code));
  }
}

void VerbsQueuePair::Fail(const absl::Status& failure) {
  phase_ = Phase::kStopped;
  config_.on_failure(failure);
  // An address that has gone leaves the queue pair as it was, with sends that would never end.
  TryToApply(handle_.get(), ToState(IBV_QPS_ERR));
}

}  // namespace rdmad::verbs

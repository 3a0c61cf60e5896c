#include "dataplane/engines/verbs/queue_pair.h"

#include <endian.h>

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "base/interfaces.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/error_kinds.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/port_selection.h"
#include "dataplane/engines/verbs/queue_pair_calls.h"

namespace rdmad::verbs {
namespace {

// What most hardware uses for a request with one scatter entry.
constexpr size_t kRequestBytes = 64;

absl::StatusOr<GidEntry> ReadGid(ibv_context* context, const LocalPort& local) {
  RDMAD_ASSIGN_OR_RETURN(const PortInfo port, QueryPort(context, local.port_number));
  const auto entry = std::ranges::find(port.gids, local.gid_index, &GidEntry::index);
  if (entry != port.gids.end() && entry->gid == local.gid) return *entry;
  return absl::UnavailableError("the device's GID table changed just now; try again");
}

absl::StatusOr<uint16_t> FindPartition(ibv_context* context, const QueuePairConfig& config) {
  const uint16_t key = config.marking.partition_key;
  const int index = ibv_get_pkey_index(context, config.port.port_number, htobe16(key));
  if (index >= 0) return index;
  // A subnet manager may leave a port only a limited member of the default partition.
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

}  // namespace

absl::StatusOr<std::unique_ptr<QueuePair>> VerbsQueuePair::Create(
    ibv_pd* domain, CompletionQueues& completion_queues, EventMonitor& events, uint8_t peer_reads,
    QueuePairConfig config) {
  RDMAD_ASSIGN_OR_RETURN(GidEntry gid, ReadGid(domain->context, config.port));
  const uint32_t depth = config.receive_depth + config.send_depth;
  RDMAD_ASSIGN_OR_RETURN(auto reservation, completion_queues.Reserve(depth, config.timed));
  const bool reliable = config.transport == TransportType::kReliable;
  ibv_qp_init_attr attributes{.send_cq = reservation->queue(),
                              .recv_cq = reservation->queue(),
                              .cap = {.max_send_wr = config.send_depth,
                                      .max_recv_wr = config.receive_depth,
                                      .max_send_sge = config.asked.gather_ranges,
                                      .max_recv_sge = 1,
                                      .max_inline_data = config.inline_bytes},
                              .qp_type = reliable ? IBV_QPT_RC : IBV_QPT_UC};
  const ibv_qp_cap wanted = attributes.cap;
  QueuePairHandle handle(ibv_create_qp(domain, &attributes));
  // No query tells how much a device takes inline.
  while (handle == nullptr && errno == EINVAL && config.inline_bytes > 0) {
    attributes.cap = wanted;
    attributes.cap.max_inline_data = config.inline_bytes /= 2;
    handle.reset(ibv_create_qp(domain, &attributes));
  }
  if (handle == nullptr && !reliable && (errno == EOPNOTSUPP || errno == EINVAL)) {
    return SystemError(errno, "cannot create a UC queue pair",
                       "many devices have none, so use RC or the soft engine");
  }
  if (handle == nullptr) {
    return PinningError(errno, "cannot create a queue pair", depth * kRequestBytes);
  }
  return std::unique_ptr<QueuePair>(new VerbsQueuePair(std::move(reservation), std::move(handle),
                                                       events, peer_reads, std::move(config),
                                                       std::move(gid)));
}

VerbsQueuePair::VerbsQueuePair(std::unique_ptr<CompletionQueues::Reservation> reservation,
                               QueuePairHandle handle, EventMonitor& events, uint8_t peer_reads,
                               QueuePairConfig config, GidEntry gid)
    : reservation_(std::move(reservation)),
      handle_(std::move(handle)),
      events_(events),
      peer_reads_(peer_reads),
      config_(std::move(config)),
      gid_(std::move(gid)) {
  const RetryPolicy& retries = config_.retries;
  if (config_.transport == TransportType::kReliable && retries.rnr_retry_count == kRetryForever &&
      retries.retry_count != kRetryForever && events_.ticks()) {
    silence_.emplace(retries);
  }
  events_.Add(*this);
}

VerbsQueuePair::~VerbsQueuePair() { events_.Remove(*this); }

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
  return ibv_query_qp(handle_.get(), &now, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &unused) != 0 ||
         Psn::Truncate(now.sq_psn) != own || Psn::Truncate(now.rq_psn) != peers;
}

absl::Status VerbsQueuePair::ToInit() {
  RDMAD_ASSIGN_OR_RETURN(const uint16_t partition_index, FindPartition(handle_->context, config_));
  RDMAD_RETURN_IF_ERROR(Apply(handle_.get(), verbs::ToInit(config_, partition_index), "INIT"));
  SetPhase(Phase::kUnconnected);
  return absl::OkStatus();
}

absl::Status VerbsQueuePair::ToReadyToReceive(const Address& remote, uint32_t mtu_bytes) {
  RDMAD_ASSIGN_OR_RETURN(const Path path, FindPath(remote, mtu_bytes));
  // On RoCE the kernel looks up the peer's MAC address in this step, which can take seconds.
  if (const int error = TryToApply(
          handle_.get(),
          verbs::ToReadyToReceive(config_, path.port, path.gid, remote, mtu_bytes, peer_reads_))) {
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
  return Apply(handle_.get(), ToState(IBV_QPS_RESET), "RESET");
}

void VerbsQueuePair::SetPhase(Phase phase) {
  const std::lock_guard lock(phase_mutex_);
  phase_ = phase;
  sending_ = false;
  if (silence_) silence_->Forget();
}

void VerbsQueuePair::OnEvent(const ibv_async_event& event) {
  const std::lock_guard lock(phase_mutex_);
  if (phase_ == Phase::kStopped) return;
  if (const absl::Status failure = FailureOf(event); !failure.ok()) Fail(failure);
}

void VerbsQueuePair::OnTick() {
  if (!silence_) return;
  const std::lock_guard lock(phase_mutex_);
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
  // A port's failure leaves the queue pair as it was, with sends that would never end.
  TryToApply(handle_.get(), ToState(IBV_QPS_ERR));
}

absl::Status VerbsQueuePair::FailureOf(const ibv_async_event& event) const {
  switch (event.event_type) {
    case IBV_EVENT_PORT_ERR:
      // Without a peer nothing is lost, and connecting checks the port.
      if (event.element.port_num != config_.port.port_number || phase_ != Phase::kConnected) break;
      return DescribeEvent(event, config_.port.device,
                           "the link went down, so check it, and connect again");
    case IBV_EVENT_GID_CHANGE:
      // The connection is tied to the entry, even if the address is back in another.
      if (event.element.port_num != config_.port.port_number || phase_ != Phase::kConnected ||
          HasGid(handle_->context, config_.port.port_number, gid_)) {
        break;
      }
      return AddressGone(gid_.gid);
    default:
      return FatalFailure(event, handle_.get(), config_.port.device,
                          config_.window
                              ? "check the peer's rkey, address and MTU, and the region's access"
                              : "check that the peer uses only SEND, and the same MTU");
  }
  return absl::OkStatus();
}

}  // namespace rdmad::verbs

// How an Endpoint takes its place on a device, moves to another, and leaves one that is removed.
#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "dataplane/endpoint/checks.h"
#include "dataplane/endpoint/queue_pair_endpoint.h"
#include "dataplane/engine/gone_queue_pair.h"
#include "dataplane/engine/timer_codes.h"

namespace rdmad {

absl::Status QueuePairEndpoint::MoveTowards(std::span<const Gid> peers,
                                            std::optional<Generation> generation) {
  if (!can_move_) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const AddressChoice choice, AddressChoice::OfHost(config_));
  const std::optional<AddressChoice::Chosen> chosen = choice.Towards(peers);
  return chosen ? Move(chosen->address, chosen->reason, generation) : absl::OkStatus();
}

absl::Status QueuePairEndpoint::Move(const Gid& address, std::string_view reason,
                                     std::optional<Generation> generation) {
  const std::lock_guard lock(control_mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRunning(status(), generation));
  if (!can_move_) return absl::OkStatus();
  const AddressChoice::Chosen chosen{address, std::string(reason)};
  const std::string context =
      absl::StrFormat("cannot move to %s, which is %s", chosen.address.ToIpString(), chosen.reason);
  const absl::StatusOr<Placement> placement = ChoosePlacement(config_, chosen);
  if (!placement.ok()) return WithContext(context, placement.status());
  if (placement->port.gid == seat_->placement.port.gid) return absl::OkStatus();

  absl::StatusOr<std::shared_ptr<Seat>> next = BuildSeat(*placement);
  absl::Status moved = next.status();
  if (absl::IsResourceExhausted(moved) && seat_->placement.engine == Engine::kVerbs) {
    // An ordinary user's limit on locked memory holds the default slots only once.
    Drain(absl::AbortedError("the endpoint has moved"));
    seat_->slots_registration.reset();
    next = BuildSeat(*placement);
    moved = next.status();
    if (!next.ok()) next = BuildSeat(seat_->placement);
    if (!next.ok()) RecordFailure(next.status(), true).IgnoreError();
  }
  if (next.ok()) moved.Update(TakeSeat(*std::move(next)));
  return moved.ok() ? moved : WithContext(context, moved);
}

void QueuePairEndpoint::Vacate() {
  const std::lock_guard lock(control_mutex_);
  Seat& seat = *seat_;
  if (seat.lease == nullptr || !seat.lease->device().is_removed()) return;
  const absl::Status why = absl::FailedPreconditionError(absl::StrFormat(
      "RDMA device %s has been removed; when it is back, delete the endpoint and create it again",
      Quote(seat.placement.port.device)));
  can_move_ = false;
  Drain(why);
  // Whatever went wrong before was a symptom, or no longer matters.
  if (CheckRunning(status(), {}).ok()) {
    Change([&](EndpointStatus& status) {
      status.state = EndpointState::kError;
      status.error = why;
      error_is_cause_ = true;
    });
  }

  std::unique_ptr<QueuePair> queue_pair = std::make_unique<GoneQueuePair>(*seat.queue_pair, why);
  {
    const std::lock_guard exclusive(seat.device_mutex);
    seat.removal = why;
    seat.queue_pair.swap(queue_pair);
  }
  queue_pair.reset();
  send_registrations_.Clear();
  seat.slots_registration.reset();
  seat.own_domain.reset();
  seat.binding.reset();
  seat.lease.reset();
}

absl::Status QueuePairEndpoint::TakeSeat(std::shared_ptr<Seat> seat) {
  if (seat_ != nullptr) Drain(absl::AbortedError("the endpoint has moved"));
  Change([&](EndpointStatus& status) {
    seat_.swap(seat);
    Describe(*seat_, status);
    BeginGeneration(status);
  });
  const absl::Status entered = EnterInit();
  return entered.ok() ? entered : RecordFailure(entered, true);
}

absl::StatusOr<std::shared_ptr<QueuePairEndpoint::Seat>> QueuePairEndpoint::BuildSeat(
    Placement placement) {
  auto seat = std::make_shared<Seat>();
  RDMAD_ASSIGN_OR_RETURN(seat->lease, devices_.Acquire(placement, config_.worker, tenant_));
  seat->owner = &seat->lease->worker();
  seat->placement = std::move(placement);
  Device& device = seat->lease->device();
  if (config_.on_demand_paging) {
    RDMAD_RETURN_IF_ERROR(device.CheckOnDemandPaging(config_.transport, region_ != nullptr));
  }
  if (region_ != nullptr) {
    RDMAD_RETURN_IF_ERROR(BindRegion(*seat));
  } else {
    RDMAD_ASSIGN_OR_RETURN(seat->own_domain, device.CreateDomain());
  }
  FrameLog& log = readers_->log();
  RDMAD_ASSIGN_OR_RETURN(
      seat->slots_registration,
      seat->domain().Register(log.slots(), {.on_demand = config_.on_demand_paging}));
  seat->framer =
      std::make_unique<Framer>(log, config_.framing, seat->placement.engine, config_.transport);
  seat->receives =
      std::make_unique<ReceiveQueue>(log, *seat->framer, seat->slots_registration->lkey(),
                                     *config_.receive_depth, frame_callbacks_);
  RDMAD_RETURN_IF_ERROR(BuildQueuePair(*seat));
  if (config_.captures_udp()) {
    seat->placement.port = seat->queue_pair->port();
    seat->datagrams = std::make_unique<DatagramFramer>(
        log, config_, seat->placement.port.destinations, seat->placement.engine == Engine::kVerbs);
    seat->receives->TakeDatagrams(*seat->datagrams);
  }
  return seat;
}

absl::Status QueuePairEndpoint::BindRegion(Seat& seat) {
  const LocalPort& port = seat.placement.port;
  if (config_.region->remote_read && config_.transport == TransportType::kReliable &&
      port.max_message_bytes < port.mtu_bytes) {
    return absl::InvalidArgumentError(
        "a READ is answered in packets of a whole MTU, which options.packet_bytes has raised past "
        "what the link carries; leave out that or region.remote_read");
  }
  // The soft engine has no device name, so all its endpoints share one binding.
  RDMAD_ASSIGN_OR_RETURN(
      seat.binding, region_->Bind(port.device, seat.lease->device(),
                                  {.on_demand = config_.on_demand_paging, .rkey = config_.rkey}));
  return absl::OkStatus();
}

absl::Status QueuePairEndpoint::BuildQueuePair(Seat& seat) {
  QueuePairConfig wanted{
      .port = seat.placement.port,
      .transport = config_.transport,
      .receive_depth = *config_.receive_depth,
      .send_depth = config_.send_depth,
      .gather_ranges = config_.gather_ranges,
      .inline_bytes = config_.inline_bytes,
      .retries = {.rnr_timer_code = RnrTimerCode(config_.rnr_timer),
                  .ack_timeout_code = AckTimeoutCode(config_.ack_timeout),
                  .retry_count = static_cast<uint8_t>(config_.retry_count),
                  .rnr_retry_count = static_cast<uint8_t>(config_.rnr_retry_count)},
      .marking = {.traffic_class = static_cast<uint8_t>(config_.traffic_class),
                  .hop_limit = static_cast<uint8_t>(config_.hop_limit),
                  .partition_key = static_cast<uint16_t>(config_.partition_key)},
      .timed = config_.device_clock && seat.lease->device().has_clock(),
      .qpn = config_.qpn,
      .icrc = config_.icrc,
      .segmentation_offload = config_.segmentation_offload,
      .impairments = config_.impairments,
      .on_failure = [this](absl::Status error) {
        RecordFailure(std::move(error), true).IgnoreError();
      }};
  if (region_ != nullptr) {
    wanted.window = {.bytes = region_->bytes(),
                     .iova = *config_.region->iova,
                     .rkey = seat.binding->registration->rkey(),
                     .writable = config_.region->remote_write,
                     .readable = config_.region->remote_read,
                     .page_bytes = readers_->log().pages().bytes,
                     .page_bits = *config_.framing.page_bits,
                     .observer = &seat.framer->page_guard()};
  }
  RDMAD_ASSIGN_OR_RETURN(seat.queue_pair,
                         seat.lease->source().CreateQueuePair(seat.domain(), std::move(wanted)));
  seat.queues =
      std::make_unique<EndpointQueues>(seat.worker(), *seat.queue_pair, config_, *seat.receives,
                                       [this](absl::Status error, bool is_cause) {
                                         return RecordFailure(std::move(error), is_cause);
                                       });
  return absl::OkStatus();
}

void QueuePairEndpoint::Describe(const Seat& seat, EndpointStatus& status) const {
  const Placement& placement = seat.placement;
  const LocalPort& port = placement.port;
  // The kernel's times cost nothing.
  status.has_device_clock = (config_.device_clock || placement.engine == Engine::kSoft) &&
                            seat.lease->device().has_clock();
  status.engine_reason = placement.reason;
  status.local = {.gid = port.gid};

  EndpointConfig& in_force = status.config = config_;
  in_force.engine = placement.engine;
  in_force.place = {.address = port.gid, .device = port.device};
  if (placement.engine == Engine::kVerbs) in_force.place.port_number = port.port_number;
  in_force.destinations = port.destinations;
  in_force.worker = seat.lease->worker_index();
  in_force.inline_bytes = seat.queue_pair->inline_bytes();
  DescribeMemory(seat, status);
  if (config_.device_clock && !status.has_device_clock) {
    status.notes.emplace_back(
        "options.device_clock is set, but this engine or device has no clock that rdmad can read, "
        "so frames are timed by the host's");
  }
  if (!config_.captures_udp()) DescribeRdma(seat, status);
}

void QueuePairEndpoint::DescribeRdma(const Seat& seat, EndpointStatus& status) const {
  const Placement& placement = seat.placement;
  const LocalPort& port = placement.port;
  EndpointConfig& in_force = status.config;
  Address& local = status.local;
  status.port_max_message_bytes = port.max_message_bytes;
  local.qpn = seat.queue_pair->qpn();
  local.lid = port.lid;
  local.max_message_bytes = config_.slot_bytes;
  in_force.udp_port = local.udp_port = port.udp_port;
  in_force.mtu_bytes = local.mtu_bytes = port.mtu_bytes;
  if (placement.engine == Engine::kVerbs) {
    in_force.place.gid_index = port.gid_index;
  } else {
    in_force.qpn = local.qpn;
  }
  if (placement.engine == Engine::kVerbs && !port.interface.empty() &&
      config_.hop_limit != Marking::kDefaultHopLimit) {
    status.notes.emplace_back(
        "on RoCE Linux gives a device the hop limit of the route, which options.hop_limit shows "
        "once connected; set it with `ip route change ... hoplimit N`");
  }
}

void QueuePairEndpoint::DescribeMemory(const Seat& seat, EndpointStatus& status) const {
  const Placement& placement = seat.placement;
  EndpointConfig& in_force = status.config;
  in_force.huge_page_bytes = pages_.huge_page_bytes;
  if (pages_.huge_page_bytes != 0 && in_force.huge_pages == HugePages::kOff) {
    in_force.huge_pages = HugePages::kPreferred;
  }
  in_force.numa_node = pages_.numa_node;
  status.notes = pages_.notes;
  if (slots_file_ != nullptr) status.slots_path = slots_file_->path();
  const std::optional<uint32_t> worker_node = seat.worker().numa_node();
  if (pages_.numa_node && worker_node && worker_node != pages_.numa_node) {
    status.notes.push_back(absl::StrFormat(
        "worker %d is on NUMA node %d, and the memory on node %d; a CPU of that node in --cpus "
        "would be faster",
        seat.lease->worker_index(), *worker_node, *pages_.numa_node));
  }
  if (placement.numa_node && pages_.numa_node && placement.numa_node != pages_.numa_node) {
    status.notes.push_back(
        absl::StrFormat("the NIC is on NUMA node %d, and the memory on node %d; an address, or "
                        "route_to, at the create would put it there",
                        *placement.numa_node, *pages_.numa_node));
  }
  if (region_ == nullptr) return;
  status.local.rkey = seat.binding->registration->rkey();
  status.local.iova = *config_.region->iova;
  status.local.region_bytes = config_.region->size_bytes;
  if (placement.engine == Engine::kSoft) in_force.rkey = status.local.rkey;
  if (const SharedFile* file = region_->file()) status.region_path = file->path();
}

}  // namespace rdmad

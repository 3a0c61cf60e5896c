// How an Endpoint is put together. Whatever step fails, the members built so far free themselves.
#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint.h"
#include "dataplane/engine/timer_codes.h"
#include "dataplane/placement.h"

namespace rdmad {
namespace {

// As many slots as fit, unless the caller has said how many.
EndpointConfig FitTo(std::span<std::byte> own, EndpointConfig config) {
  if (own.empty() || config.slot_count || config.slot_bytes == 0 ||
      config.slot_bytes > config.kMaxSlotBytes) {
    return config;
  }
  const SlotLayout layout{.slot_bytes = static_cast<uint32_t>(config.slot_bytes)};
  config.slot_count = std::clamp<uint64_t>(own.size() / layout.stride(), 2, config.kMaxSlotCount);
  return config;
}

PagePolicy PolicyOf(const EndpointConfig& config, const Placement& placement) {
  return {.huge_pages = *config.huge_pages,
          .huge_page_bytes = config.huge_page_bytes,
          .numa_node = placement.numa_node,
          .may_leave_node = !config.numa_node};
}

absl::StatusOr<Mapping> BorrowSlots(std::span<std::byte> own, const SlotLayout& layout) {
  if (own.size() >= layout.total_bytes()) return Mapping::Borrowed(own.first(layout.total_bytes()));
  return absl::InvalidArgumentError(absl::StrFormat(
      "the memory given has %d bytes, but %d slots, %d bytes apart, need %d; give more, or use "
      "fewer or smaller slots",
      own.size(), layout.slot_count, layout.stride(), layout.total_bytes()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoint>> Endpoint::Create(const Supplies& supplies,
                                                           const EndpointConfig& config,
                                                           EndpointCallbacks callbacks) {
  std::unique_ptr<Endpoint> endpoint(new Endpoint());
  RDMAD_ASSIGN_OR_RETURN(endpoint->config_, Normalize(FitTo(supplies.own_slots, config)));
  RDMAD_RETURN_IF_ERROR(endpoint->Build(supplies, std::move(callbacks.frames)));
  // Only now, so that nobody hears of an endpoint that never came to be.
  endpoint->Change([&](EndpointStatus&) { endpoint->on_change_ = std::move(callbacks.on_change); });
  return endpoint;
}

absl::Status Endpoint::Build(const Supplies& supplies, FrameCallbacks callbacks) {
  RDMAD_ASSIGN_OR_RETURN(Placement placement, ChoosePlacement(config_));
  RDMAD_ASSIGN_OR_RETURN(lease_, supplies.devices.Acquire(placement, config_.worker));
  Device& device = lease_->device();
  if (config_.on_demand_paging) {
    RDMAD_RETURN_IF_ERROR(
        device.CheckOnDemandPaging(config_.transport, config_.region.has_value()));
  }
  if (config_.region) {
    RDMAD_RETURN_IF_ERROR(BuildRegion(supplies.regions, placement));
  } else {
    RDMAD_ASSIGN_OR_RETURN(own_domain_, device.CreateDomain());
  }
  RDMAD_ASSIGN_OR_RETURN(config_.framing, Resolve(config_.framing, config_.region));
  RDMAD_RETURN_IF_ERROR(BuildSlots(supplies, placement, std::move(callbacks)));
  RDMAD_RETURN_IF_ERROR(BuildQueuePair(placement.port));
  DescribeSelf(placement);
  const std::lock_guard lock(control_mutex_);
  return EnterInit();
}

absl::Status Endpoint::BuildRegion(RegionPool& regions, const Placement& placement) {
  RDMAD_ASSIGN_OR_RETURN(region_, regions.Acquire(*config_.region, PolicyOf(config_, placement)));
  config_.region = region_->config();
  pages_ = region_->pages();
  if (config_.region->remote_read && config_.transport == TransportType::kReliable &&
      placement.port.max_message_bytes < placement.port.mtu_bytes) {
    return absl::InvalidArgumentError(
        "a READ is answered in packets of a whole MTU, which options.packet_bytes has raised past "
        "what the link carries; leave out that or region.remote_read");
  }
  // The soft engine has no device name, so all its endpoints share one binding.
  RDMAD_ASSIGN_OR_RETURN(
      binding_, region_->Bind(placement.port.device, lease_->device(),
                              {.on_demand = config_.on_demand_paging, .rkey = config_.rkey}));
  return absl::OkStatus();
}

absl::StatusOr<Mapping> Endpoint::MapSlots(const Supplies& supplies, const Placement& placement,
                                           const SlotLayout& layout, const PageLayout& pages) {
  if (!supplies.own_slots.empty()) return BorrowSlots(supplies.own_slots, layout);
  PagePolicy policy = PolicyOf(config_, placement);
  if (region_ != nullptr) policy.huge_pages = HugePages::kOff;
  RDMAD_ASSIGN_OR_RETURN(
      Allocator::Allocation slots,
      supplies.allocator.Allocate(layout.total_bytes() + FrameLog::TailBytes(pages), policy,
                                  SharedFolder::Use::kSlots));
  slots_file_ = std::move(slots.file);
  if (region_ == nullptr) pages_ = std::move(slots.pages);
  return std::move(slots.mapping);
}

absl::Status Endpoint::BuildSlots(const Supplies& supplies, const Placement& placement,
                                  FrameCallbacks callbacks) {
  const SlotLayout layout{.slot_bytes = static_cast<uint32_t>(config_.slot_bytes),
                          .slot_count = static_cast<uint32_t>(*config_.slot_count)};
  PageLayout pages;
  if (!config_.framing.page_bits->empty()) {
    pages = {.region = region_->memory(),
             .bytes = static_cast<uint32_t>(config_.region->page_bytes),
             .count = static_cast<uint32_t>(config_.region->page_count),
             .has_metadata = config_.framing.metadata != nullptr};
  }
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, MapSlots(supplies, placement, layout, pages));
  status_.id = NextGeneration();
  readers_ = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(std::move(mapping), layout, status_.id, std::move(pages)),
      ReaderLedger::Hooks{.wake_readers = callbacks.wake_readers, .resume_receiving = [this] {
                            lease_->worker().Post([this] { queues_->Resume(); });
                          }});
  for (const std::string& name : config_.readers) readers_->Declare(name);
  FrameLog& log = readers_->log();
  RDMAD_ASSIGN_OR_RETURN(slots_registration_,
                         domain().Register(log.slots(), {.on_demand = config_.on_demand_paging}));
  framer_ = std::make_unique<Framer>(
      log, config_.framing,
      placement.engine == Engine::kVerbs && config_.transport == TransportType::kUnreliable);
  receives_ = std::make_unique<ReceiveQueue>(log, *framer_, slots_registration_->lkey(),
                                             *config_.receive_depth, std::move(callbacks));
  return absl::OkStatus();
}

absl::Status Endpoint::BuildQueuePair(const LocalPort& port) {
  QueuePairConfig wanted{
      .port = port,
      .transport = config_.transport,
      .receive_depth = *config_.receive_depth,
      .send_depth = config_.send_depth,
      .retries = {.rnr_timer_code = RnrTimerCode(config_.rnr_timer),
                  .ack_timeout_code = AckTimeoutCode(config_.ack_timeout),
                  .retry_count = static_cast<uint8_t>(config_.retry_count),
                  .rnr_retry_count = static_cast<uint8_t>(config_.rnr_retry_count)},
      .marking = {.traffic_class = static_cast<uint8_t>(config_.traffic_class),
                  .hop_limit = static_cast<uint8_t>(config_.hop_limit),
                  .partition_key = static_cast<uint16_t>(config_.partition_key)},
      .qpn = config_.qpn,
      .icrc = config_.icrc,
      .impairments = config_.impairments,
      .on_failure = [this](absl::Status error) {
        RecordFailure(std::move(error), true).IgnoreError();
      }};
  if (region_ != nullptr) {
    wanted.window = {.bytes = region_->bytes(),
                     .iova = *config_.region->iova,
                     .rkey = binding_->registration->rkey(),
                     .writable = config_.region->remote_write,
                     .readable = config_.region->remote_read,
                     .page_bytes = readers_->log().pages().bytes,
                     .page_bits = *config_.framing.page_bits,
                     .observer = framer_.get()};
  }
  RDMAD_ASSIGN_OR_RETURN(queue_pair_,
                         lease_->source().CreateQueuePair(domain(), std::move(wanted)));
  queues_ = std::make_unique<EndpointQueues>(lease_->worker(), *queue_pair_, config_, *receives_,
                                             [this](absl::Status error, bool is_cause) {
                                               return RecordFailure(std::move(error), is_cause);
                                             });
  return absl::OkStatus();
}

void Endpoint::DescribeSelf(const Placement& placement) {
  const LocalPort& port = placement.port;
  status_.max_send_bytes = port.max_message_bytes;
  status_.has_device_clock = lease_->device().has_clock();
  status_.engine_reason = placement.reason;
  status_.local = {.qpn = queue_pair_->qpn(),
                   .gid = port.gid,
                   .lid = port.lid,
                   .udp_port = port.udp_port,
                   .mtu_bytes = port.mtu_bytes,
                   .max_message_bytes = config_.slot_bytes};

  EndpointConfig& in_force = status_.config = config_;
  in_force.engine = placement.engine;
  in_force.place = {.address = port.gid};
  if (placement.engine == Engine::kVerbs) {
    in_force.place.device = port.device;
    in_force.place.port_number = port.port_number;
    in_force.place.gid_index = port.gid_index;
  } else {
    in_force.qpn = queue_pair_->qpn();
  }
  in_force.udp_port = port.udp_port;
  in_force.worker = lease_->worker_index();
  in_force.mtu_bytes = port.mtu_bytes;
  DescribeMemory(placement);
  if (placement.engine == Engine::kVerbs && !port.interface.empty() &&
      config_.hop_limit != Marking::kDefaultHopLimit) {
    status_.notes.emplace_back(
        "on RoCE Linux gives a device the hop limit of the route, which options.hop_limit shows "
        "once "
        "connected; set it with `ip route change ... hoplimit N`");
  }
  BeginGeneration(status_);
}

void Endpoint::DescribeMemory(const Placement& placement) {
  EndpointConfig& in_force = status_.config;
  in_force.huge_page_bytes = pages_.huge_page_bytes;
  if (pages_.huge_page_bytes != 0 && in_force.huge_pages == HugePages::kOff) {
    in_force.huge_pages = HugePages::kPreferred;
  }
  in_force.numa_node = pages_.numa_node;
  status_.notes = pages_.notes;
  const std::optional<uint32_t> worker_node = lease_->worker().numa_node();
  if (pages_.numa_node && worker_node && worker_node != pages_.numa_node) {
    status_.notes.push_back(absl::StrFormat(
        "worker %d is on NUMA node %d, and the memory on node %d; a CPU of that node in --cpus "
        "would be faster",
        lease_->worker_index(), *worker_node, *pages_.numa_node));
  }
  if (region_ == nullptr) return;
  status_.local.rkey = binding_->registration->rkey();
  status_.local.iova = *config_.region->iova;
  status_.local.region_bytes = config_.region->size_bytes;
  if (placement.engine == Engine::kSoft) in_force.rkey = status_.local.rkey;
  if (const SharedFile* file = region_->file()) status_.region_path = file->path();
}

}  // namespace rdmad

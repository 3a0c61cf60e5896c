// How an Endpoint is put together. Whatever step fails, the members built so far free themselves.
#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/queue_pair_endpoint.h"
#include "dataplane/placement/placement.h"

namespace rdmad {
namespace {

// How many slots fit in `own`.
absl::StatusOr<uint64_t> CountFitting(std::span<std::byte> own, EndpointConfig config,
                                      const Placement& placement) {
  RDMAD_RETURN_IF_ERROR(SizeSlots(config, placement.datagram_bytes));
  const SlotLayout layout{.slot_bytes = placement.receive_bytes.value_or(config.slot_bytes)};
  return std::clamp<uint64_t>(own.size() / layout.stride(), 2, config.kMaxSlotCount);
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

absl::StatusOr<std::unique_ptr<Endpoint>> QueuePairEndpoint::Create(const Supplies& supplies,
                                                                    const EndpointConfig& config,
                                                                    EndpointCallbacks callbacks) {
  std::unique_ptr<QueuePairEndpoint> endpoint(
      new QueuePairEndpoint(supplies, std::move(callbacks.frames)));
  RDMAD_RETURN_IF_ERROR(endpoint->Build(supplies, config));
  // Only now, so that nobody hears of an endpoint that never came to be.
  endpoint->Change([&](EndpointStatus&) { endpoint->on_change_ = std::move(callbacks.on_change); });
  endpoint->tenant_->OnRemoval([self = endpoint.get()] { self->Vacate(); });
  return endpoint;
}

absl::Status QueuePairEndpoint::Build(const Supplies& supplies, const EndpointConfig& wanted) {
  const bool fits_to_own = !supplies.own_slots.empty() && !wanted.slot_count;
  config_ = wanted;
  if (fits_to_own) config_.slot_count = config_.kMaxSlotCount;
  RDMAD_ASSIGN_OR_RETURN(config_, Normalize(config_));
  RDMAD_ASSIGN_OR_RETURN(const auto chosen, ChooseFirstAddress(config_));
  RDMAD_ASSIGN_OR_RETURN(const Placement placement, ChoosePlacement(config_, chosen));
  if (fits_to_own) {
    RDMAD_ASSIGN_OR_RETURN(config_.slot_count,
                           CountFitting(supplies.own_slots, config_, placement));
    config_.receive_depth = wanted.receive_depth;
  }
  if (config_.region) {
    RDMAD_ASSIGN_OR_RETURN(region_,
                           supplies.regions.Acquire(*config_.region, PolicyOf(config_, placement)));
    config_.region = region_->config();
    pages_ = region_->pages();
  }
  RDMAD_ASSIGN_OR_RETURN(config_.framing, Resolve(config_.framing, config_.region));
  RDMAD_RETURN_IF_ERROR(SizeSlots(config_, placement.datagram_bytes));
  RDMAD_RETURN_IF_ERROR(BuildSlots(supplies, placement, wanted));
  RDMAD_ASSIGN_OR_RETURN(auto first_seat, BuildSeat(placement));
  const std::lock_guard lock(control_mutex_);
  can_move_ = config_.leaves_address_open();
  return TakeSeat(std::move(first_seat));
}

absl::StatusOr<Mapping> QueuePairEndpoint::MapSlots(const Supplies& supplies,
                                                    const Placement& placement,
                                                    const SlotLayout& layout,
                                                    const PageLayout& pages) {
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

absl::Status QueuePairEndpoint::BuildSlots(const Supplies& supplies, const Placement& placement,
                                           const EndpointConfig& wanted) {
  const SlotLayout layout{.slot_bytes = placement.receive_bytes.value_or(config_.slot_bytes),
                          .slot_count = static_cast<uint32_t>(*config_.slot_count),
                          .for_datagrams = config_.captures_udp()};
  PageLayout pages;
  if (!config_.framing.page_bits->empty()) {
    pages = {.region = region_->memory(),
             .bytes = static_cast<uint32_t>(config_.region->page_bytes),
             .count = static_cast<uint32_t>(config_.region->page_count),
             .has_metadata = config_.framing.metadata != nullptr};
    const bool reliable = config_.transport == TransportType::kReliable;
    pages.are_held = reliable && !wanted.slot_count;
    // A UC peer writes on while the worker is held up, and a device leaves the marks to that.
    if (!reliable && config_.framing.check_frame_crc &&
        (placement.engine == Engine::kVerbs || config_.leaves_address_open())) {
      pages.crc_mask = config_.framing.metadata->crc_mask;
    }
  }
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, MapSlots(supplies, placement, layout, pages));
  status_.id = NextGeneration();
  readers_ = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(std::move(mapping), layout, status_.id, std::move(pages)),
      ReaderLedger::Hooks{.wake_readers = frame_callbacks_.wake_readers,
                          .resume_receiving = [this] {
                            // Only frames are held, and those come after the last move.
                            seat_->worker().Post([this] { seat_->queues->Resume(); });
                          }});
  for (const std::string& name : config_.readers) readers_->Declare(name);
  return absl::OkStatus();
}

}  // namespace rdmad

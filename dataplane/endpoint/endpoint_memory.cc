#include "dataplane/endpoint/endpoint_memory.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/endpoint/survival.h"
#include "dataplane/settings/frame_format.h"
#include "dataplane/settings/images.h"
#include "dataplane/settings/region.h"
#include "dataplane/settings/slots.h"

namespace rdmad {
namespace {

absl::StatusOr<Mapping> BorrowSlots(std::span<std::byte> own, const SlotLayout& layout) {
  if (own.size() >= layout.total_bytes()) return Mapping::Borrowed(own.first(layout.total_bytes()));
  return absl::InvalidArgumentError(absl::StrFormat(
      "the memory given has %d bytes, but %d slots, %d bytes apart, need %d; give more, or use "
      "fewer or smaller slots",
      own.size(), layout.slot_count, layout.stride(), layout.total_bytes()));
}

PageLayout LayOutPages(const EndpointConfig& config, const EndpointMemory& memory, Engine engine) {
  const FrameFormat& format = memory.format;
  if (format.page_bits.empty()) return {};
  const bool reliable = config.transport == TransportType::kReliable;
  PageLayout pages{.region = memory.region->memory(),
                   .bytes = static_cast<uint32_t>(memory.region->config().page_bytes),
                   .count = static_cast<uint32_t>(memory.region->config().page_count),
                   .has_metadata = format.metadata.has_value(),
                   .are_held = reliable && !config.slot_count};
  // A UC peer writes on while the worker is held up, and a device leaves the marks to that.
  if (!reliable && format.check_frame_crc &&
      (engine == Engine::kVerbs || config.leaves_address_open())) {
    pages.crc_mask = format.metadata->crc_mask;
  }
  return pages;
}

std::optional<uint64_t> Fitting(const EndpointMemory::Sources& sources, const SlotLayout& layout) {
  if (sources.own_slots.empty()) return std::nullopt;
  return std::clamp<uint64_t>(sources.own_slots.size() / layout.stride(), 2,
                              EndpointConfig::kMaxSlotCount);
}

absl::StatusOr<SlotLayout> LayOutMessages(const EndpointMemory::Sources& sources,
                                          const EndpointConfig& config, const Placement& placement,
                                          const PagePolicy& policy, EndpointMemory& memory) {
  SlotLayout layout{
      .slot_bytes = placement.receive_bytes.value_or(SlotBytesOf(config, placement.datagram_bytes)),
      .for_datagrams = config.captures_udp()};
  RDMAD_ASSIGN_OR_RETURN(
      memory.slots,
      SizeSlots(config, placement.datagram_bytes,
                memory.region ? memory.region->config().page_count : 0, Fitting(sources, layout)));
  if (sources.adoption != nullptr) {
    memory.slots = sources.adoption->slots;
    layout.slot_bytes = placement.receive_bytes.value_or(memory.slots.bytes);
  } else if (const LocalPort& port = placement.port; port.bits_per_second != 0 &&
                                                     sources.own_slots.empty() &&
                                                     memory.format.page_bits.empty()) {
    // Pages come one to a receive, and fill no slot. Huge pages are too few to take on a guess.
    const uint64_t spare =
        policy.huge_pages == HugePages::kOff ? sources.allocator.SpareBytes() : 0;
    memory.slots = KeepPace(config, memory.slots, layout.stride(),
                            {port.bits_per_second, port.most_receives, spare});
  }
  layout.slot_count = memory.slots.count;
  return layout;
}

uint64_t PacketMemoryBytes(const EndpointConfig& config, const Placement& placement,
                           const EndpointMemory& memory) {
  if (!placement.has_image_sockets) {
    return SlotLayout{memory.packet_buffer_bytes, memory.slots.receive_depth}.total_bytes();
  }
  const size_t all = config.destinations.size();
  return (all - ((all - 1) / config.image->workers + 1)) * kRelayBytes;
}

absl::StatusOr<SlotLayout> LayOutImages(const EndpointMemory::Sources& sources,
                                        const EndpointConfig& config, const Placement& placement,
                                        EndpointMemory& memory) {
  RDMAD_ASSIGN_OR_RETURN(images::Plan made, PlanOf(config));
  const images::Plan& plan = *(memory.plan = std::make_unique<images::Plan>(std::move(made)));
  SlotLayout layout{.slot_bytes = plan.image_bytes,
                    .for_datagrams = config.captures_udp(),
                    .image_record_bytes = plan.record.bytes()};
  memory.packet_buffer_bytes =
      placement.receive_bytes.value_or(PacketBytesOf(config, placement.datagram_bytes));
  const PortPace pace{placement.port.bits_per_second, placement.port.most_receives,
                      sources.allocator.SpareBytes()};
  RDMAD_ASSIGN_OR_RETURN(memory.slots, SizeImageSlots(config, plan, memory.packet_buffer_bytes,
                                                      pace, Fitting(sources, layout)));
  layout.slot_count = memory.slots.count;
  if (const uint64_t bytes = PacketMemoryBytes(config, placement, memory)) {
    RDMAD_ASSIGN_OR_RETURN(Quota::Share charge, sources.allocator.Charge(bytes));
    RDMAD_ASSIGN_OR_RETURN(memory.packet_memory, Mapping::Anonymous(bytes));
    memory.packet_memory.Carry(std::move(charge));
  }
  return layout;
}

absl::StatusOr<Mapping> AllocateSlots(Allocator& allocator, uint64_t bytes,
                                      const PagePolicy& policy, uint64_t id,
                                      EndpointMemory& memory) {
  RDMAD_ASSIGN_OR_RETURN(Allocator::Allocation slots,
                         allocator.Allocate(bytes, policy, id, SharedFolder::Use::kSlots));
  memory.slots_file = std::move(slots.file);
  if (memory.region == nullptr) memory.pages = std::move(slots.pages);
  return std::move(slots.mapping);
}

}  // namespace

absl::StatusOr<EndpointMemory> EndpointMemory::Create(const Sources& sources,
                                                      const EndpointConfig& config,
                                                      const Placement& placement,
                                                      uint64_t endpoint_id,
                                                      ReaderLedger::Hooks hooks) {
  EndpointMemory memory;
  PagePolicy policy = PagePolicyOf(config);
  policy.numa_node = placement.numa_node;
  RDMAD_ASSIGN_OR_RETURN(std::optional<RegionConfig> region, RegionOf(config));
  if (region) {
    RDMAD_ASSIGN_OR_RETURN(memory.region,
                           sources.adoption != nullptr
                               ? AdoptRegion(sources, *region, policy)
                               : sources.regions.Acquire(*region, policy, endpoint_id));
    policy.huge_pages = HugePages::kOff;
    region = memory.region->config();
    memory.pages = memory.region->pages();
  }
  RDMAD_ASSIGN_OR_RETURN(memory.format, FormatOf(config.framing, region));

  RDMAD_ASSIGN_OR_RETURN(const SlotLayout layout,
                         config.image ? LayOutImages(sources, config, placement, memory)
                                      : LayOutMessages(sources, config, placement, policy, memory));
  const std::span<std::byte> own = sources.own_slots;
  PageLayout pages = LayOutPages(config, memory, placement.engine);
  if (sources.adoption != nullptr) {
    RDMAD_RETURN_IF_ERROR(
        AdoptLog(sources, layout, std::move(pages), policy, std::move(hooks), memory));
    return memory;
  }
  const uint64_t bytes = layout.total_bytes() + FrameLog::TailBytes(layout, pages);
  RDMAD_ASSIGN_OR_RETURN(Mapping mapping, own.empty() ? AllocateSlots(sources.allocator, bytes,
                                                                      policy, endpoint_id, memory)
                                                      : BorrowSlots(own, layout));
  memory.readers = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(std::move(mapping), layout, endpoint_id, std::move(pages)),
      std::move(hooks));
  for (const std::string& name : config.readers) memory.readers->Declare(name);
  for (const std::string& name : config.groups) memory.readers->Declare(name, /*is_group=*/true);
  return memory;
}

}  // namespace rdmad

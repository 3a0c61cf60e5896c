#include "dataplane/endpoint/survival.h"

#include <algorithm>

#include "base/status.h"

namespace rdmad {
namespace {

using Use = SharedFolder::Use;

// Whether nothing in it is of use once its frames are released.
bool HoldsOnlyFrames(const RegionConfig& region) {
  return region.page_count > 0 && region.name.empty() && !region.remote_read && !region.local_write;
}

// For those who still have a ring that nobody writes any more, beside a region that may change.
void DoubtAllPages(const ring::View& view) {
  for (PageMark& mark : std::span(view.marks, view.shape().page_count)) {
    if (mark.end.load() != 0) mark.end.fetch_or(PageMark::kDoubted);
  }
}

std::optional<uint64_t> CounterOf(FrameLog& log, const FrameFormat& format, uint64_t sequence) {
  const Frame& frame = log.entry(sequence);
  if (const std::optional<PayloadCounter>& counter = format.payload_counter) {
    const std::span<const std::byte> payload = log.PayloadOf(frame);
    return counter->FitsIn(payload) ? std::optional(counter->ValueIn(payload)) : std::nullopt;
  }
  if (format.counter_modulus != 0) {
    return frame.has_immediate ? std::optional(format.counter_bits.Extract(frame.immediate))
                               : std::nullopt;
  }
  return frame.kind == FrameKind::kPage ? std::optional(log.metadata(sequence).frame_number)
                                        : std::nullopt;
}

state::LastCounters LastCountersOf(const EndpointMemory& memory) {
  FrameLog& log = memory.log();
  if (log.oldest() == log.end() && log.end() == memory.recalled.sequence)
    return memory.recalled.counters;
  state::LastCounters counters;
  if (memory.plan != nullptr && log.oldest() < log.end()) {
    counters[0] =
        ImageRecord(memory.plan->record, log.view().image_record(log.end() - 1)).frame_number();
  }
  if (memory.format.counter_modulus == 0 && !log.pages().has_metadata) return counters;
  for (uint64_t sequence = log.oldest(); sequence < log.end(); ++sequence) {
    if (const std::optional<uint64_t> value = CounterOf(log, memory.format, sequence)) {
      counters[log.layout().for_datagrams ? log.entry(sequence).channel : 0] = *value;
    }
  }
  return counters;
}

struct AdoptedSlots {
  Allocator::Allocation allocation;
  ring::View view;
  state::LastCounters counters;
};

absl::StatusOr<AdoptedSlots> Unpark(Allocator& allocator, uint64_t id, uint64_t slots_bytes,
                                    const ring::Shape& shape, const PagePolicy& policy) {
  const state::Path folder = *allocator.folder();
  const state::Path path = state::FileOf(folder, id, state::kParked);
  RDMAD_ASSIGN_OR_RETURN(const state::ParkedRing parked, state::ParkedRing::Read(path, id));
  // From a crash while it was parked, or here.
  RDMAD_RETURN_IF_ERROR(state::RemoveFile(state::FileOf(folder, id, state::kSlots)));
  AdoptedSlots slots{.counters = parked.counters()};
  RDMAD_ASSIGN_OR_RETURN(slots.allocation, allocator.Allocate(slots_bytes + shape.total_bytes,
                                                              policy, id, Use::kSlots));
  slots.view = ring::View::Create(&slots.allocation.mapping.bytes()[slots_bytes], shape, id);
  RDMAD_RETURN_IF_ERROR(parked.Restore(slots.view));
  RDMAD_RETURN_IF_ERROR(state::RemoveFile(path));
  slots.allocation.file->set_kept(true);
  return slots;
}

absl::StatusOr<AdoptedSlots> TakeOver(Allocator& allocator, const Adoption& adoption,
                                      uint64_t slots_bytes, ring::Shape shape, bool is_in_use) {
  const state::Path path = state::FileOf(*allocator.folder(), adoption.id, state::kSlots);
  AdoptedSlots slots;
  RDMAD_ASSIGN_OR_RETURN(slots.allocation, allocator.Adopt(path, Use::kSlots));
  slots.allocation.pages.numa_node = adoption.numa_node;
  RDMAD_ASSIGN_OR_RETURN(
      const state::KeptRing kept,
      state::KeptRing::Find(slots.allocation.mapping.bytes(), adoption.id, path));
  // These depend on whether it could still move when it was made.
  shape.flags = kept.view.shape().flags;
  shape.crc_mask = kept.view.shape().crc_mask;
  if (kept.slots.size() != slots_bytes || kept.view.shape() != shape) {
    return absl::FailedPreconditionError(
        "its slots are not of the size that it needs now; has the link's MTU changed?");
  }
  slots.view = kept.view;
  if (!is_in_use) return slots;
  // A reader that nothing holds frames for any more keeps the old file, which stays as it is.
  // Without room for a second, it is as if that reader had been deleted.
  if (const absl::StatusOr<Mapping> old = allocator.Renew(slots.allocation, Use::kSlots);
      old.ok()) {
    DoubtAllPages(kept.view);
    slots.view = *ring::View::Find(slots.allocation.mapping.bytes().subspan(slots_bytes));
  }
  return slots;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Region>> AdoptRegion(const EndpointMemory::Sources& sources,
                                                    const RegionConfig& config,
                                                    const PagePolicy& policy) {
  const Adoption& adoption = *sources.adoption;
  const state::Path folder = *sources.allocator.folder();
  if (!HoldsOnlyFrames(config) ||
      !state::Exists(state::FileOf(folder, adoption.id, state::kParked))) {
    return sources.regions.Adopt(config, folder / adoption.region_file, adoption.numa_node);
  }
  RDMAD_RETURN_IF_ERROR(state::RemoveFile(state::FileOf(folder, adoption.id, state::kRegion)));
  return sources.regions.Acquire(config, policy, adoption.id);
}

absl::Status AdoptLog(const EndpointMemory::Sources& sources, const SlotLayout& layout,
                      PageLayout pages, const PagePolicy& policy, ReaderLedger::Hooks hooks,
                      EndpointMemory& memory) {
  const Adoption& adoption = *sources.adoption;
  const auto file = [&](std::string_view ending) {
    return state::FileOf(*sources.allocator.folder(), adoption.id, ending);
  };
  RDMAD_ASSIGN_OR_RETURN(const state::Cursors cursors,
                         state::CursorFile::Read(file(state::kCursors)));
  const ring::Shape shape = FrameLog::ShapeOf(layout, pages);
  RDMAD_ASSIGN_OR_RETURN(
      AdoptedSlots slots,
      state::Exists(file(state::kParked))
          ? Unpark(sources.allocator, adoption.id, layout.total_bytes(), shape, policy)
          : TakeOver(sources.allocator, adoption, layout.total_bytes(), shape,
                     cursors.has_unnamed));
  memory.slots_file = std::move(slots.allocation.file);
  if (memory.region == nullptr) {
    memory.pages = std::move(slots.allocation.pages);
  } else {
    memory.region->BeginAdoption();
  }
  const ring::Shape& kept = slots.view.shape();
  pages.crc_mask =
      (kept.flags & kept.kHasCrcMask) != 0 ? std::optional(kept.crc_mask) : std::nullopt;
  memory.readers = std::make_shared<ReaderLedger>(
      std::make_unique<FrameLog>(std::move(slots.allocation.mapping), layout, slots.view,
                                 std::move(pages)),
      std::move(hooks));

  FrameLog& log = memory.log();
  log.view().header->ended = adoption.is_stopped;
  memory.recalled = {log.end(), std::move(slots.counters), adoption.peer.value_or(Gid())};
  memory.recalled.counters = LastCountersOf(memory);
  if (!adoption.is_stopped) log.announcer().DaemonRestarted(log.end(), adoption.may_have_lost);
  log.PublishEvents(true);
  return memory.readers->Restore(cursors);
}

void OwnFiles(const EndpointMemory& memory) {
  memory.slots_file->set_kept(false);
  if (memory.region != nullptr) memory.region->EndAdoption();
}

absl::Status KeepFiles(Allocator& allocator, const EndpointMemory& memory) {
  absl::Status kept = memory.readers->Freeze();
  FrameLog& log = memory.log();
  const bool has_pending =
      std::ranges::any_of(memory.readers->Count().readers, [](const ReaderStats& reader) {
        return reader.kind == ReaderKind::kNamed && reader.pending > 0;
      });
  const state::Path parked =
      state::FileOf(*allocator.folder(), log.view().trailer->endpoint_id, state::kParked);
  const bool is_parked =
      !has_pending && state::ParkedRing::Write(parked, log.view(), LastCountersOf(memory)).ok();
  if (!is_parked) kept.Update(allocator.Keep(*memory.slots_file, log.memory(), Use::kSlots));
  const Region* const region = memory.region.get();
  if (region == nullptr || (is_parked && HoldsOnlyFrames(region->config()))) return kept;
  if (is_parked) DoubtAllPages(log.view());
  kept.Update(
      allocator.Keep(*region->file(), region->memory()->bytes(), Region::UseOf(region->config())));
  return kept;
}

}  // namespace rdmad

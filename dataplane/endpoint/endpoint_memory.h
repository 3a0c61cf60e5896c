#pragma once

#include <memory>
#include <span>

#include "dataplane/adoption.h"
#include "dataplane/endpoint/region.h"
#include "dataplane/endpoint_settings.h"
#include "dataplane/images/plan.h"
#include "dataplane/placement/placement.h"
#include "dataplane/readers/reader_ledger.h"
#include "state/kept_ring.h"

namespace rdmad {

// What an endpoint keeps for life, on whichever device it is: its slots, its region, and the log of
// their frames with its readers.
struct EndpointMemory {
  struct Sources {
    Allocator& allocator;
    RegionPool& regions;
    // If not empty, the slots go there.
    std::span<std::byte> own_slots;
    // If set, the memory is what that has left.
    const Adoption* adoption = nullptr;
  };

  // `placement` is the endpoint's first.
  static absl::StatusOr<EndpointMemory> Create(const Sources& sources, const EndpointConfig& config,
                                               const Placement& placement, uint64_t endpoint_id,
                                               ReaderLedger::Hooks hooks);

  FrameLog& log() const { return readers->log(); }

  SlotSizes slots;
  FrameFormat format;
  // Null unless the frames are images.
  std::unique_ptr<const images::Plan> plan;
  // For those: the size of a receive, and all of these, or on sockets the relays.
  uint32_t packet_buffer_bytes = 0;
  Mapping packet_memory;
  // Of the region, or without one of the slots.
  PageReport pages;
  // Either of these two may be null.
  std::shared_ptr<Region> region;
  std::unique_ptr<SharedFile> slots_file;
  std::shared_ptr<ReaderLedger> readers;

  // From an earlier process: its sender's counter as it was before the frame `sequence`.
  struct Recalled {
    uint64_t sequence = 0;
    state::LastCounters counters;
    Gid peer;
  } recalled;
};

}  // namespace rdmad

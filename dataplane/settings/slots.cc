#include "dataplane/settings/slots.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/memory/huge_pages.h"

namespace rdmad {
namespace {

// With fewer than this, a sender with a deep queue meets RNR NAKs at the reader's least pause.
constexpr uint64_t kWantedDefaultSlots = 256;
constexpr uint64_t kLargestDefaultSlabBytes = 16 << 20;
constexpr uint64_t kFewestDefaultSlots = 4;
constexpr uint64_t kMostDefaultSlots = 4096;
// Nothing slows a UDP sender, so a larger MTU does not get fewer slots, short of loopback's.
constexpr uint64_t kDefaultDatagramSlots = 1024;
constexpr uint64_t kLargestDatagramSlabBytes = 32 << 20;
constexpr uint64_t kLargestDefaultDepth = 1024;
// Enough for 400 Gbit/s in frames of 4 KiB or more.
constexpr uint64_t kLargestPacedDepth = 16384;
constexpr uint64_t kLargestPacedSlabBytes = 128 << 20;
// Of Ethernet, IPv4, UDP and RoCE.
constexpr uint64_t kWireOverheadBytes = 82;

uint64_t DefaultSlotCount(const EndpointConfig& config, uint64_t slot_bytes) {
  if (config.preset_slot_count) return *config.preset_slot_count;
  if (config.captures_udp() && config.slot_bytes == 0) {
    return std::min(kDefaultDatagramSlots, kLargestDatagramSlabBytes / slot_bytes);
  }
  const uint64_t slab_bytes =
      std::clamp(kWantedDefaultSlots * slot_bytes, EndpointConfig::kDefaultSlabBytes,
                 kLargestDefaultSlabBytes);
  return std::clamp(slab_bytes / slot_bytes, kFewestDefaultSlots, kMostDefaultSlots);
}

uint32_t DefaultDepth(const EndpointConfig& config, uint64_t slot_count, uint64_t page_count) {
  uint64_t depth = std::min(slot_count / 4, kLargestDefaultDepth);
  // Each receive lets the sender on to another page, whatever readers come to hold meanwhile.
  if (config.transport == TransportType::kReliable && page_count > 0 &&
      config.framing.page_bits != BitField()) {
    depth = std::min(depth, page_count / 2);
  }
  return std::max<uint64_t>(depth, 1);
}

}  // namespace

uint64_t SlotBytesOf(const EndpointConfig& config, uint64_t datagram_bytes) {
  if (config.slot_bytes != 0) return config.slot_bytes;
  return std::max(
      {config.kDefaultSlotBytes, datagram_bytes, config.region ? 0 : config.array.bytes()});
}

uint64_t HistorySlots(const EndpointConfig& config, uint64_t slot_bytes) {
  if (slot_bytes == 0) return 0;
  const std::chrono::duration<double> time = config.history_time.value_or(std::chrono::seconds());
  const double for_time = std::clamp(std::ceil(time.count() * config.frame_rate), 0.0, 1e18);
  return std::max(config.history_bytes / slot_bytes + (config.history_bytes % slot_bytes != 0),
                  static_cast<uint64_t>(for_time));
}

absl::Status AddHistory(const EndpointConfig& config, SlotSizes& slots) {
  if (config.history_time.has_value() != (config.frame_rate != 0) ||
      (config.history_time && config.history_time->count() <= 0)) {
    return InvalidField("options.history_time",
                        "the memory for a history is taken at the create, so give both an "
                        "options.history_time and an options.frame_rate above 0, or "
                        "options.history_bytes");
  }
  const uint64_t history = HistorySlots(config, slots.bytes);
  if (history == 0) return absl::OkStatus();
  const char* const field = config.history_time ? "options.history_time" : "options.history_bytes";
  if (config.slot_count) {
    return InvalidField(field,
                        absl::StrFormat("%s and slot_count each size the slots; give one", field));
  }
  if (config.region && (config.region->page_count > 0 || config.region->page_bytes > 0)) {
    return InvalidField(field, absl::StrFormat("pages are kept until they are written again, so %s "
                                               "is of no use; give more pages",
                                               field));
  }
  if (history > config.kMaxSlotCount - slots.count) {
    return InvalidField(field, absl::StrFormat("%s takes %d slots, and there can be %d; give less",
                                               field, history, config.kMaxSlotCount - slots.count));
  }
  slots.count += history;
  return absl::OkStatus();
}

absl::StatusOr<SlotSizes> SizeSlots(const EndpointConfig& config, uint64_t datagram_bytes,
                                    uint64_t page_count, std::optional<uint64_t> fitting) {
  SlotSizes slots{.bytes = SlotBytesOf(config, datagram_bytes)};
  RDMAD_RETURN_IF_ERROR(CheckRange("slot_bytes", slots.bytes, 1, config.kMaxSlotBytes));
  slots.count = config.slot_count.value_or(fitting.value_or(DefaultSlotCount(config, slots.bytes)));
  RDMAD_RETURN_IF_ERROR(CheckRange("slot_count", slots.count, 2, config.kMaxSlotCount));
  slots.receive_depth =
      config.receive_depth.value_or(DefaultDepth(config, slots.count, page_count));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.receive_depth", slots.receive_depth, 1, config.kMaxDepth));
  if (slots.receive_depth >= slots.count) {
    return InvalidField(
        "options.receive_depth",
        absl::StrFormat("options.receive_depth is %d and slot_count is %d, which leaves no slot to "
                        "hold a frame for readers; lower the first or raise the second",
                        slots.receive_depth, slots.count));
  }
  if (!fitting) RDMAD_RETURN_IF_ERROR(AddHistory(config, slots));
  const std::optional<PayloadCounter>& counter = config.framing.payload_counter;
  if (!config.captures_udp() || !counter ||
      uint64_t{counter->offset} + counter->bytes <= slots.bytes) {
    return slots;
  }
  return InvalidField(
      "options.counter_offset_bytes",
      absl::StrFormat(
          "a counter of %d bytes at offset %d lies past the end of a slot of %d; give a lower "
          "options.counter_offset_bytes, or a larger slot_bytes",
          counter->bytes, counter->offset, slots.bytes));
}

SlotSizes KeepPace(const EndpointConfig& config, SlotSizes slots, uint64_t stride,
                   const PortPace& pace) {
  if (config.slot_count || config.receive_depth) return slots;
  const uint64_t frames = pace.bits_per_second / 8 / 1000 / (slots.bytes + kWireOverheadBytes);
  const uint64_t history = HistorySlots(config, slots.bytes);
  const uint64_t spare = pace.most_bytes - std::min(pace.most_bytes, history * stride);
  // As many again hold frames for readers.
  const uint64_t affordable =
      std::max(slots.count - history, std::min(spare, kLargestPacedSlabBytes) / stride) / 2;
  const auto depth = static_cast<uint32_t>(
      std::min({frames, affordable, uint64_t{pace.most_receives}, kLargestPacedDepth}));
  slots.receive_depth = std::max(slots.receive_depth, depth);
  slots.count = std::max(slots.count, uint64_t{2} * depth + history);
  return slots;
}

PagePolicy PagePolicyOf(const EndpointConfig& config) {
  const HugePages use = config.huge_pages.value_or(
      config.huge_page_bytes != 0 ? HugePages::kRequired : HugePages::kOff);
  return {.huge_pages = use,
          .huge_page_bytes =
              use == HugePages::kOff ? 0 : std::max(config.huge_page_bytes, kSmallHugePageBytes),
          .may_leave_node = !config.numa_node};
}

}  // namespace rdmad

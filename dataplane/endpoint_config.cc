#include "dataplane/endpoint_config.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "dataplane/engine/timer_codes.h"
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
// The largest that still get all of those slots.
constexpr uint64_t kLargestJumboBytes = kLargestDatagramSlabBytes / kDefaultDatagramSlots;
constexpr uint64_t kLargestDefaultDepth = 1024;
constexpr uint32_t kMostRetries = 7;

absl::Status CheckTimer(std::string_view field, std::chrono::nanoseconds value,
                        std::chrono::nanoseconds longest) {
  if (value.count() > 0 && value <= longest) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("%s is %s; give a duration above 0 and at most %s", field,
                      FormatDuration(value), FormatDuration(longest)));
}

absl::Status CheckPlace(const EndpointConfig& config) {
  if (config.engine == Engine::kSoft && config.place.names_device()) {
    return absl::InvalidArgumentError(
        "the soft engine has no device, port or GID index; leave those options out, or use the "
        "verbs engine");
  }
  if ((config.route_to || !config.networks.empty()) &&
      (config.place.address || config.place.names_device())) {
    return absl::InvalidArgumentError(
        "networks and route_to choose an address, and an address or device is given too; leave one "
        "out");
  }
  if (config.place.address && config.place.address->IsMulticastOrBroadcast()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("address %s is multicast or broadcast; give one of this host's own",
                        config.place.address->ToIpString()));
  }
  return CheckRange("options.udp_port", config.udp_port.value_or(0), 0, UINT16_MAX);
}

uint64_t DefaultSlotCount(uint64_t slot_bytes) {
  const uint64_t slab_bytes =
      std::clamp(kWantedDefaultSlots * slot_bytes, EndpointConfig::kDefaultSlabBytes,
                 kLargestDefaultSlabBytes);
  return std::clamp(slab_bytes / slot_bytes, kFewestDefaultSlots, kMostDefaultSlots);
}

uint64_t DefaultDepth(const EndpointConfig& config) {
  uint64_t depth = std::min(*config.slot_count / 4, kLargestDefaultDepth);
  // Each receive lets the sender on to another page, whatever readers come to hold meanwhile.
  if (config.transport == TransportType::kReliable && config.region &&
      config.region->page_count > 0 && config.framing.page_bits != BitField()) {
    depth = std::min(depth, config.region->page_count / 2);
  }
  return std::max<uint64_t>(depth, 1);
}

absl::Status NormalizeSlots(EndpointConfig& config) {
  const bool waits_for_link = config.captures_udp() && config.slot_bytes == 0;
  EndpointConfig sized = config;
  RDMAD_RETURN_IF_ERROR(SizeSlots(sized, waits_for_link ? kLargestJumboBytes : 0));
  if (waits_for_link) return absl::OkStatus();
  config.slot_bytes = sized.slot_bytes;
  if (!config.region) config = std::move(sized);
  return absl::OkStatus();
}

absl::Status NormalizeRegion(EndpointConfig& config) {
  const Framing& framing = config.framing;
  if (framing.frame_bytes) {
    RDMAD_RETURN_IF_ERROR(
        CheckRange("options.frame_bytes", *framing.frame_bytes, 1, RegionConfig::kMaxPageBytes));
  }
  if (config.rkey && !config.region) {
    return absl::InvalidArgumentError("options.rkey is a region's; give region.size_bytes too");
  }
  if (config.region) {
    if (framing.metadata != nullptr && framing.frame_bytes && config.region->page_bytes == 0) {
      config.region->page_bytes = framing.metadata->PageBytes(*framing.frame_bytes);
    }
    RDMAD_ASSIGN_OR_RETURN(config.region, Normalize(*config.region));
    if (config.region->size_bytes == 0) return absl::OkStatus();
  }
  return Resolve(framing, config.region).status();
}

absl::Status NormalizeHugePages(EndpointConfig& config) {
  const uint64_t size = config.huge_page_bytes;
  if (size != 0 && size != kSmallHugePageBytes && size != kLargeHugePageBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("options.huge_page_bytes is %d; give 2 MiB (%d) or 1 GiB (%d)", size,
                        kSmallHugePageBytes, kLargeHugePageBytes));
  }
  if (!config.huge_pages) config.huge_pages = size != 0 ? HugePages::kRequired : HugePages::kOff;
  config.huge_page_bytes =
      config.huge_pages == HugePages::kOff ? 0 : std::max(size, kSmallHugePageBytes);
  return absl::OkStatus();
}

absl::Status CheckHeaders(const EndpointConfig& config) {
  RDMAD_RETURN_IF_ERROR(CheckRange("options.traffic_class", config.traffic_class, 0, UINT8_MAX));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.hop_limit", config.hop_limit, 1, UINT8_MAX));
  if (config.partition_key > UINT16_MAX || Marking::PartitionOf(config.partition_key) == 0) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "options.partition_key is %#x; give 16 bits, of which the low 15 are not all 0",
        config.partition_key));
  }
  // The highest means multicast.
  if (config.qpn)
    RDMAD_RETURN_IF_ERROR(CheckRange("options.qpn", config.qpn->value(), 0, Qpn::kMax - 1));
  if (!config.packet_bytes) return absl::OkStatus();
  if (config.mtu_bytes && *config.packet_bytes > *config.mtu_bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "options.packet_bytes, which a profile may set, is %d, more than options.mtu_bytes of %d; "
        "leave the MTU out, or give a smaller packet size",
        *config.packet_bytes, *config.mtu_bytes));
  }
  return CheckRange("options.packet_bytes", *config.packet_bytes, 1, kMaxMtu);
}

// The first setting that means nothing without RDMA, or empty.
std::string_view RdmaOnlySetting(const EndpointConfig& config) {
  const Framing& framing = config.framing;
  if (!config.profile.empty()) return "profile";
  if (config.region) return "region";
  if (config.udp_port.value_or(0) != 0) return "options.udp_port";
  if (config.mtu_bytes) return "options.mtu_bytes";
  if (config.packet_bytes) return "options.packet_bytes";
  if (config.first_psn) return "options.psn";
  if (framing.channel_bits != Framing().channel_bits) return "options.channel_bits";
  if (!framing.counter_bits.empty()) return "options.counter_bits";
  return SoftOnlySetting(config);
}

absl::Status CheckCapture(const EndpointConfig& config) {
  const std::optional<PayloadCounter>& counter = config.framing.payload_counter;
  if (!config.captures_udp()) {
    if (config.destinations.empty() && !counter) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "destinations and a counter in the payload are for plain UDP; give transport UDP too");
  }
  if (const std::string_view setting = RdmaOnlySetting(config); !setting.empty()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a UDP endpoint has no use for %s; leave it out", setting));
  }
  return CheckDestinations(config.destinations);
}

}  // namespace

absl::Status SizeSlots(EndpointConfig& config, uint64_t datagram_bytes) {
  if (config.slot_bytes == 0) {
    config.slot_bytes = std::max(config.kDefaultSlotBytes, datagram_bytes);
    if (config.captures_udp() && !config.slot_count) {
      config.slot_count =
          std::min(kDefaultDatagramSlots, kLargestDatagramSlabBytes / config.slot_bytes);
    }
  }
  RDMAD_RETURN_IF_ERROR(CheckRange("slot_bytes", config.slot_bytes, 1, config.kMaxSlotBytes));
  const uint64_t slots = config.slot_count.value_or(DefaultSlotCount(config.slot_bytes));
  RDMAD_RETURN_IF_ERROR(CheckRange("slot_count", slots, 2, config.kMaxSlotCount));
  config.slot_count = slots;
  const uint32_t depth = config.receive_depth.value_or(DefaultDepth(config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.receive_depth", depth, 1, config.kMaxDepth));
  config.receive_depth = depth;
  if (depth >= slots) {
    return absl::InvalidArgumentError(
        absl::StrFormat("options.receive_depth is %d and slot_count is %d, which leaves no slot to "
                        "hold a frame for readers; lower the first or raise the second",
                        depth, slots));
  }
  const std::optional<PayloadCounter>& counter = config.framing.payload_counter;
  if (!config.captures_udp() || !counter ||
      uint64_t{counter->offset} + counter->bytes <= config.slot_bytes) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "a counter of %d bytes at offset %d lies past the end of a slot of %d; give a lower "
      "options.counter_offset_bytes, or a larger slot_bytes",
      counter->bytes, counter->offset, config.slot_bytes));
}

std::string_view SoftOnlySetting(const EndpointConfig& config) {
  if (config.qpn) return "options.qpn";
  if (config.rkey) return "options.rkey";
  if (config.icrc != IcrcPolicy::kCheck) return "options.icrc";
  return config.impairments.any() ? "loss, duplication, reordering or corruption" : "";
}

absl::StatusOr<EndpointConfig> Normalize(EndpointConfig config) {
  RDMAD_RETURN_IF_ERROR(CheckPlace(config));
  RDMAD_RETURN_IF_ERROR(NormalizeSlots(config));
  RDMAD_RETURN_IF_ERROR(CheckCapture(config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.send_depth", config.send_depth, 1, config.kMaxDepth));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.gather_ranges", config.gather_ranges, 1, kMaxGatherRanges));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.inline_bytes", config.inline_bytes, 0, config.kMaxInlineBytes));
  if (config.mtu_bytes) RDMAD_RETURN_IF_ERROR(CheckMtu("options.mtu_bytes", *config.mtu_bytes));
  RDMAD_RETURN_IF_ERROR(NormalizeRegion(config));
  RDMAD_RETURN_IF_ERROR(NormalizeHugePages(config));
  RDMAD_RETURN_IF_ERROR(CheckHeaders(config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.retry_count", config.retry_count, 0, kMostRetries));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.rnr_retry_count", config.rnr_retry_count, 0, kMostRetries));
  RDMAD_RETURN_IF_ERROR(CheckTimer("options.rnr_timer", config.rnr_timer, kLongestRnrTimer));
  RDMAD_RETURN_IF_ERROR(CheckTimer("options.ack_timeout", config.ack_timeout, kLongestAckTimeout));
  config.rnr_timer = RnrTimer(RnrTimerCode(config.rnr_timer));
  config.ack_timeout = AckTimeout(AckTimeoutCode(config.ack_timeout));
  return config;
}

}  // namespace rdmad

#include "dataplane/settings/config_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/timer_codes.h"
#include "dataplane/memory/huge_pages.h"
#include "dataplane/settings/frame_format.h"
#include "dataplane/settings/images.h"
#include "dataplane/settings/region.h"
#include "dataplane/settings/slots.h"

namespace rdmad {
namespace {

constexpr uint32_t kMostRetries = 7;
// Stands for the link's datagrams until that is known: the largest that get all the default slots.
constexpr uint64_t kLargestJumboBytes = 32 << 10;

absl::Status CheckTimer(std::string_view field, std::chrono::nanoseconds value,
                        std::chrono::nanoseconds longest) {
  if (value.count() > 0 && value <= longest) return absl::OkStatus();
  return InvalidField(field,
                      absl::StrFormat("%s is %s; give a duration above 0 and at most %s", field,
                                      FormatDuration(value), FormatDuration(longest)));
}

absl::Status CheckPlace(const EndpointConfig& config) {
  if (config.engine == Engine::kSoft && config.place.names_device()) {
    return InvalidField(
        "engine",
        "the soft engine has no device, port or GID index; leave those options out, or use the "
        "verbs engine");
  }
  if ((config.gives_route() || !config.networks.empty()) &&
      (config.place.gives_address() || config.place.names_device())) {
    return InvalidField(
        config.gives_route() ? "route_to" : "networks",
        "networks and route_to choose an address, and an address or device is given too; leave one "
        "out");
  }
  if (config.place.address && config.place.address->IsMulticastOrBroadcast()) {
    return InvalidField(
        "address",
        absl::StrFormat("address %s is multicast or broadcast; give one of this host's own",
                        config.place.address->ToIpString()));
  }
  return CheckRange("options.udp_port", config.udp_port.value_or(0), 0, UINT16_MAX);
}

absl::Status CheckRegion(const EndpointConfig& config) {
  const Framing& framing = config.framing;
  if (framing.frame_bytes) {
    RDMAD_RETURN_IF_ERROR(
        CheckRange("options.frame_bytes", *framing.frame_bytes, 1, RegionConfig::kMaxPageBytes));
  }
  if (config.rkey && !config.region) {
    return InvalidField("options.rkey", "options.rkey is a region's; give region.size_bytes too");
  }
  RDMAD_ASSIGN_OR_RETURN(const std::optional<RegionConfig> region, RegionOf(config));
  if (region && region->size_bytes == 0) return absl::OkStatus();
  return FormatOf(framing, region).status();
}

absl::Status CheckSlots(const EndpointConfig& config) {
  if (!config.image)
    return SizeSlots(config, config.captures_udp() ? kLargestJumboBytes : 0, 0).status();
  RDMAD_ASSIGN_OR_RETURN(const images::Plan plan, PlanOf(config));
  return SizeImageSlots(config, plan, plan.longest_packet_bytes()).status();
}

absl::Status CheckArray(const EndpointConfig& config) {
  if (config.image) return absl::OkStatus();
  const std::optional<RegionConfig> region = RegionOf(config).value();
  if (region && region->size_bytes == 0) return absl::OkStatus();
  const FrameFormat format = FormatOf(config.framing, region).value();
  const uint64_t room = format.page_bits.empty() ? SlotBytesOf(config, 0)
                        : format.metadata        ? format.frame_bytes
                                                 : region->page_bytes;
  if (config.array.bytes() <= room) return absl::OkStatus();
  return InvalidField("shape", absl::StrFormat("dtype and shape make %d bytes, and a frame has at "
                                               "most %d; check them, or give larger %s",
                                               config.array.bytes(), room,
                                               format.page_bits.empty() ? "slots" : "pages"));
}

absl::Status CheckHugePages(const EndpointConfig& config) {
  const uint64_t size = config.huge_page_bytes;
  if (size != 0 && size != kSmallHugePageBytes && size != kLargeHugePageBytes) {
    return InvalidField(
        "options.huge_page_bytes",
        absl::StrFormat("options.huge_page_bytes is %d; give 2 MiB (%d) or 1 GiB (%d)", size,
                        kSmallHugePageBytes, kLargeHugePageBytes));
  }
  return absl::OkStatus();
}

absl::Status CheckHeaders(const EndpointConfig& config) {
  RDMAD_RETURN_IF_ERROR(CheckRange("options.traffic_class", config.traffic_class, 0, UINT8_MAX));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.service_level", config.service_level, 0, Marking::kHighestServiceLevel));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.hop_limit", config.hop_limit, 1, UINT8_MAX));
  if (config.partition_key > UINT16_MAX || Marking::PartitionOf(config.partition_key) == 0) {
    return InvalidField(
        "options.partition_key",
        absl::StrFormat(
            "options.partition_key is %#x; give 16 bits, of which the low 15 are not all 0",
            config.partition_key));
  }
  // The highest means multicast.
  if (config.qpn)
    RDMAD_RETURN_IF_ERROR(CheckRange("options.qpn", config.qpn->value(), 0, Qpn::kMax - 1));
  if (!config.packet_bytes) return absl::OkStatus();
  if (config.mtu_bytes && *config.packet_bytes > *config.mtu_bytes) {
    return InvalidField("options.packet_bytes",
                        absl::StrFormat("options.packet_bytes, which a profile may set, is %d, "
                                        "more than options.mtu_bytes of %d; "
                                        "leave the MTU out, or give a smaller packet size",
                                        *config.packet_bytes, *config.mtu_bytes));
  }
  return CheckRange("options.packet_bytes", *config.packet_bytes, 1, kMaxMtu);
}

// The first setting that means nothing without RDMA, or empty.
std::string_view RdmaOnlySetting(const EndpointConfig& config) {
  const Framing& framing = config.framing;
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
    return InvalidField(
        counter ? "options.counter_bytes" : "destinations",
        "destinations and a counter in the payload are for plain UDP; give transport UDP too");
  }
  if (const std::string_view setting = RdmaOnlySetting(config); !setting.empty()) {
    return InvalidField(setting,
                        absl::StrFormat("a UDP endpoint has no use for %s; leave it out", setting));
  }
  return AboutField("destinations", CheckDestinations(config.destinations));
}

// With the defaults that depend on neither the link nor a region.
EndpointConfig SpellOut(EndpointConfig config) {
  config.region = RegionOf(config).value();
  // There it matters whether slot_count is given. A region's name alone says nothing of its pages.
  const bool may_hold_pages = config.transport == TransportType::kReliable && config.region &&
                              (config.region->page_count > 0 || config.region->size_bytes == 0);
  if (config.image) {
    config.slot_bytes = 0;
  } else if (!config.captures_udp() || config.slot_bytes != 0) {
    const SlotSizes slots = SizeSlots(config, 0, 0).value();
    config.slot_bytes = slots.bytes;
    if (!may_hold_pages) {
      config.slot_count = slots.count;
      config.receive_depth = slots.receive_depth;
    }
  }
  if (config.slot_count) config.preset_slot_count.reset();
  const PagePolicy pages = PagePolicyOf(config);
  config.huge_pages = pages.huge_pages;
  config.huge_page_bytes = pages.huge_page_bytes;
  config.rnr_timer = RnrTimer(RnrTimerCode(config.rnr_timer));
  config.ack_timeout = AckTimeout(AckTimeoutCode(config.ack_timeout));
  return config;
}

}  // namespace

std::string_view SoftOnlySetting(const EndpointConfig& config) {
  if (config.qpn) return "options.qpn";
  if (config.rkey) return "options.rkey";
  if (config.icrc != IcrcPolicy::kCheck) return "options.icrc";
  return config.impairments.any() ? "loss, duplication, reordering or corruption" : "";
}

absl::Status CheckConfig(const EndpointConfig& config) {
  RDMAD_RETURN_IF_ERROR(CheckPlace(config));
  RDMAD_RETURN_IF_ERROR(CheckSlots(config));
  RDMAD_RETURN_IF_ERROR(CheckCapture(config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.send_depth", config.send_depth, 1, config.kMaxDepth));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.gather_ranges", config.gather_ranges, 1, kMaxGatherRanges));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.inline_bytes", config.inline_bytes, 0, config.kMaxInlineBytes));
  if (config.mtu_bytes) RDMAD_RETURN_IF_ERROR(CheckMtu("options.mtu_bytes", *config.mtu_bytes));
  RDMAD_RETURN_IF_ERROR(CheckRegion(config));
  RDMAD_RETURN_IF_ERROR(CheckArray(config));
  RDMAD_RETURN_IF_ERROR(CheckHugePages(config));
  RDMAD_RETURN_IF_ERROR(CheckHeaders(config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.retry_count", config.retry_count, 0, kMostRetries));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.rnr_retry_count", config.rnr_retry_count, 0, kMostRetries));
  RDMAD_RETURN_IF_ERROR(CheckTimer("options.rnr_timer", config.rnr_timer, kLongestRnrTimer));
  RDMAD_RETURN_IF_ERROR(CheckTimer("options.ack_timeout", config.ack_timeout, kLongestAckTimeout));
  return absl::OkStatus();
}

bool AskForTheSame(const EndpointConfig& one, const EndpointConfig& other) {
  return SpellOut(one) == SpellOut(other);
}

}  // namespace rdmad

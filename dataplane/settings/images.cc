#include "dataplane/settings/images.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/images/assembler.h"

namespace rdmad {
namespace {

using images::Assembler;

constexpr uint64_t kDefaultImageSlabBytes = 32 << 20;
constexpr uint64_t kMostDefaultImageSlots = 4096;
constexpr uint64_t kLongestDatagramBytes = 65507;

// Wide enough for several batches of each destination's packets.
uint64_t WantedWindow(const EndpointConfig& config, const images::Plan& plan) {
  const uint64_t destinations = std::max<size_t>(config.destinations.size(), 1);
  return plan.format.window.value_or(
      std::clamp<uint64_t>(256 * destinations / plan.packet_count(), 8, 64));
}

// The first setting that an image takes the place of, or empty.
std::string_view SettingOfOtherFrames(const EndpointConfig& config) {
  if (config.region) return "region";
  if (config.framing.payload_counter) return "options.counter_bytes";
  return config.framing.counter_bits.empty() ? "" : "options.counter_bits";
}

absl::Status CheckChannels(const EndpointConfig& config, const images::Plan& plan) {
  const uint64_t named = plan.ChannelsNamed();
  const size_t given = std::max<size_t>(config.destinations.size(), 1);
  if (named != 0 && named != given) {
    return InvalidField("destinations",
                        absl::StrFormat("the image has packets from %d destinations, and %d %s "
                                        "given; give one for each, in their order",
                                        named, config.destinations.size(),
                                        config.destinations.size() == 1 ? "is" : "are"));
  }
  if (plan.format.workers >= 1 && plan.format.workers <= given) return absl::OkStatus();
  return InvalidField("image.workers",
                      absl::StrFormat("image.workers is %d, and each needs a destination of its "
                                      "own; give 1 to %d",
                                      plan.format.workers, given));
}

}  // namespace

absl::StatusOr<images::Plan> PlanOf(const EndpointConfig& config) {
  RDMAD_ASSIGN_OR_RETURN(images::Plan plan, images::Plan::Of(*config.image, config.array));
  if (const std::string_view setting = SettingOfOtherFrames(config); !setting.empty()) {
    return InvalidField(
        setting,
        absl::StrFormat("an endpoint with an image has no use for %s; leave it out", setting));
  }
  if (config.slot_bytes != 0 && config.slot_bytes != plan.image_bytes) {
    return InvalidField("slot_bytes",
                        absl::StrFormat("slot_bytes is %d, but a slot holds one image of %d bytes; "
                                        "leave it out",
                                        config.slot_bytes, plan.image_bytes));
  }
  if (config.captures_udp() && !plan.takes_offsets() &&
      plan.longest_packet_bytes() > kLongestDatagramBytes) {
    return InvalidField("image.packet_bytes",
                        absl::StrFormat("with its header a packet has %d bytes, and a datagram at "
                                        "most %d; check image.packet_bytes",
                                        plan.longest_packet_bytes(), kLongestDatagramBytes));
  }
  RDMAD_RETURN_IF_ERROR(CheckChannels(config, plan));
  return plan;
}

uint32_t PacketBytesOf(const EndpointConfig& config, uint64_t datagram_bytes) {
  return std::max({uint64_t{PlanOf(config)->longest_packet_bytes()}, datagram_bytes,
                   EndpointConfig::kDefaultSlotBytes});
}

absl::StatusOr<SlotSizes> SizeImageSlots(const EndpointConfig& config, const images::Plan& plan,
                                         uint32_t buffer_bytes, const PortPace& pace,
                                         std::optional<uint64_t> fitting) {
  SlotSizes slots{.bytes = plan.image_bytes};
  const uint64_t window = WantedWindow(config, plan);
  const uint64_t usual = std::clamp(kDefaultImageSlabBytes / slots.bytes,
                                    Assembler::SlotsFor(window), kMostDefaultImageSlots);
  slots.count =
      config.slot_count.value_or(fitting.value_or(config.preset_slot_count.value_or(usual)));
  RDMAD_RETURN_IF_ERROR(CheckRange("slot_count", slots.count, 2, config.kMaxSlotCount));
  if (const uint64_t needed = Assembler::SlotsFor(plan.format.window.value_or(1));
      slots.count < needed) {
    return InvalidField("slot_count",
                        absl::StrFormat("slot_count is %d, and a window of %d images needs %d; "
                                        "give more slots",
                                        slots.count, plan.format.window.value_or(1), needed));
  }
  if (!fitting) RDMAD_RETURN_IF_ERROR(AddHistory(config, slots));
  const EndpointConfig packets{.slot_bytes = buffer_bytes};
  SlotSizes buffers{.bytes = buffer_bytes,
                    .receive_depth = static_cast<uint32_t>(std::clamp<uint64_t>(
                        EndpointConfig::kDefaultSlabBytes / buffer_bytes, 4, 1024))};
  if (pace.bits_per_second != 0) buffers = KeepPace(packets, buffers, buffer_bytes, pace);
  slots.receive_depth = config.receive_depth.value_or(buffers.receive_depth);
  RDMAD_RETURN_IF_ERROR(
      CheckRange("options.receive_depth", slots.receive_depth, 1, config.kMaxDepth));
  return slots;
}

uint32_t WindowOf(const EndpointConfig& config, const images::Plan& plan, uint64_t slot_count) {
  return std::min(WantedWindow(config, plan), (slot_count - 2) / 2);
}

}  // namespace rdmad

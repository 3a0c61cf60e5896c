#include "dataplane/settings/frame_format.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad {
namespace {

// A step's direction is told by half the modulus, which has to fit 64 bits twice.
constexpr uint32_t kMostCounterBits = 63;

absl::Status ResolveCounter(const Framing& framing, FrameFormat& result) {
  uint64_t most = framing.counter_bits.value_count();
  if (const std::optional<PayloadCounter>& counter = framing.payload_counter) {
    RDMAD_RETURN_IF_ERROR(CheckRange("options.counter_bytes", counter->bytes, 1, 8));
    most = uint64_t{1} << std::min(8 * counter->bytes, kMostCounterBits);
  } else if (framing.counter_bits.empty()) {
    if (!framing.counter_modulus) return absl::OkStatus();
    return InvalidField(
        "options.counter_modulus",
        "options.counter_modulus needs a counter; give options.counter_bits too, like 31:8, or for "
        "UDP options.counter_bytes");
  }
  result.counter_modulus = framing.counter_modulus.value_or(most);
  return CheckRange("options.counter_modulus", result.counter_modulus, 2, most);
}

absl::Status ResolvePages(const Framing& framing, uint64_t page_count, FrameFormat& result) {
  const BitField bits = framing.page_bits.value_or(page_count > 0 ? BitField(31, 8) : BitField());
  result.page_bits = bits;
  if (bits.empty() && !framing.metadata) return absl::OkStatus();
  if (page_count == 0) {
    return InvalidField(
        framing.metadata ? "options.metadata" : "options.page_bits",
        "options.page_bits and options.metadata, which a profile may set, need a region with "
        "pages; give region.page_count, and region.page_bytes or with metadata "
        "options.frame_bytes");
  }
  if (bits.empty() || page_count > bits.value_count()) {
    return InvalidField("options.page_bits",
                        absl::StrFormat("options.page_bits is %s, too few to name the region's %d "
                                        "pages; give more bits, or fewer "
                                        "pages",
                                        bits.ToString(), page_count));
  }
  return absl::OkStatus();
}

absl::Status ResolveMetadata(const Framing& framing, uint64_t page_bytes, FrameFormat& result) {
  const std::optional<MetadataFormat>& format = framing.metadata;
  if (!format) {
    if (!framing.frame_bytes && !framing.check_frame_crc && !framing.skip_frame_crc) {
      return absl::OkStatus();
    }
    return InvalidField(
        framing.frame_bytes ? "options.frame_bytes" : "options",
        "options.frame_bytes, check_frame_crc and skip_frame_crc are about a page's metadata; give "
        "options.metadata or a profile that has it, or leave them out");
  }
  if (framing.check_frame_crc && framing.skip_frame_crc) {
    return InvalidField(
        "options.check_frame_crc",
        "options.check_frame_crc and options.skip_frame_crc contradict each other; give one");
  }
  result.check_frame_crc = !framing.skip_frame_crc;
  if (!format->IsSound()) {
    return InvalidField(
        "metadata_layout",
        "the metadata format needs an alignment above 0, fields of at most 8 bytes within its "
        "record, and a frame number of at most 4");
  }
  result.frame_bytes = framing.frame_bytes.value_or(1);
  if (!framing.frame_bytes && page_bytes >= format->PageBytes(1)) {
    result.frame_bytes =
        (page_bytes - format->record_bytes) / format->alignment * format->alignment;
  }
  const uint64_t needed = format->PageBytes(result.frame_bytes);
  if (needed <= page_bytes) return absl::OkStatus();
  return InvalidField("region.page_bytes",
                      absl::StrFormat("region.page_bytes is %d, but the frame and its metadata "
                                      "need %d; give larger pages, or a "
                                      "smaller options.frame_bytes",
                                      page_bytes, needed));
}

}  // namespace

absl::StatusOr<FrameFormat> FormatOf(const Framing& framing,
                                     const std::optional<RegionConfig>& region) {
  if (framing.channel_bits.value_count() > Frame::kChannelCount) {
    return InvalidField("options.channel_bits",
                        absl::StrFormat("options.channel_bits is %s; give at most 8 bits",
                                        framing.channel_bits.ToString()));
  }
  FrameFormat result{.channel_bits = framing.channel_bits,
                     .counter_bits = framing.counter_bits,
                     .payload_counter = framing.payload_counter,
                     .metadata = framing.metadata};
  RDMAD_RETURN_IF_ERROR(ResolveCounter(framing, result));
  RDMAD_RETURN_IF_ERROR(ResolvePages(framing, region ? region->page_count : 0, result));
  RDMAD_RETURN_IF_ERROR(ResolveMetadata(framing, region ? region->page_bytes : 0, result));
  return result;
}

}  // namespace rdmad

#include "dataplane/framing.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"

namespace rdmad {
namespace {

// A step's direction is told by half the modulus, which has to fit 64 bits twice.
constexpr uint32_t kMostCounterBits = 63;

absl::Status ResolveCounter(Framing& framing) {
  uint64_t most = framing.counter_bits.value_count();
  if (const std::optional<PayloadCounter>& counter = framing.payload_counter) {
    RDMAD_RETURN_IF_ERROR(CheckRange("options.counter_bytes", counter->bytes, 1, 8));
    most = uint64_t{1} << std::min(8 * counter->bytes, kMostCounterBits);
  } else if (framing.counter_bits.empty()) {
    if (!framing.counter_modulus) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "options.counter_modulus needs a counter; give options.counter_bits too, like 31:8, or for "
        "UDP options.counter_bytes");
  }
  framing.counter_modulus = framing.counter_modulus.value_or(most);
  return CheckRange("options.counter_modulus", *framing.counter_modulus, 2, most);
}

absl::Status ResolvePages(Framing& framing, uint64_t page_count) {
  const BitField bits = framing.page_bits.value_or(page_count > 0 ? BitField(31, 8) : BitField());
  framing.page_bits = bits;
  if (bits.empty() && framing.metadata == nullptr) return absl::OkStatus();
  if (page_count == 0) {
    return absl::InvalidArgumentError(
        "options.page_bits and options.metadata, which a profile may set, need a region with "
        "pages; give region.page_count, and region.page_bytes or with metadata "
        "options.frame_bytes");
  }
  if (bits.empty() || page_count > bits.value_count()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "options.page_bits is %s, too few to name the region's %d pages; give more bits, or fewer "
        "pages",
        bits.ToString(), page_count));
  }
  return absl::OkStatus();
}

absl::Status ResolveMetadata(Framing& framing, uint64_t page_bytes) {
  const MetadataFormat* const format = framing.metadata;
  if (format == nullptr) {
    if (!framing.frame_bytes && !framing.check_frame_crc && !framing.skip_frame_crc) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        "options.frame_bytes, check_frame_crc and skip_frame_crc are about a page's metadata; give "
        "options.metadata or a profile that has it, or leave them out");
  }
  if (framing.check_frame_crc && framing.skip_frame_crc) {
    return absl::InvalidArgumentError(
        "options.check_frame_crc and options.skip_frame_crc contradict each other; give one");
  }
  framing.check_frame_crc = !framing.skip_frame_crc;
  if (!format->IsSound()) {
    return absl::InvalidArgumentError(
        "the metadata format needs an alignment above 0, fields of at most 8 bytes within its "
        "record, and a frame number of at most 4");
  }
  if (!framing.frame_bytes && page_bytes >= format->PageBytes(1)) {
    framing.frame_bytes =
        (page_bytes - format->record_bytes) / format->alignment * format->alignment;
  }
  const uint64_t needed = format->PageBytes(framing.frame_bytes.value_or(1));
  if (needed <= page_bytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "region.page_bytes is %d, but the frame and its metadata need %d; give larger pages, or a "
      "smaller options.frame_bytes",
      page_bytes, needed));
}

}  // namespace

absl::StatusOr<Framing> Resolve(Framing framing, const std::optional<RegionConfig>& region) {
  if (framing.channel_bits.value_count() > Frame::kChannelCount) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "options.channel_bits is %s; give at most 8 bits", framing.channel_bits.ToString()));
  }
  RDMAD_RETURN_IF_ERROR(ResolveCounter(framing));
  RDMAD_RETURN_IF_ERROR(ResolvePages(framing, region ? region->page_count : 0));
  RDMAD_RETURN_IF_ERROR(ResolveMetadata(framing, region ? region->page_bytes : 0));
  return framing;
}

}  // namespace rdmad

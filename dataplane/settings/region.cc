#include "dataplane/settings/region.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

absl::Status SizePages(RegionConfig& config) {
  RDMAD_RETURN_IF_ERROR(
      CheckRange("region.page_bytes", config.page_bytes, 0, config.kMaxPageBytes));
  RDMAD_RETURN_IF_ERROR(
      CheckRange("region.page_count", config.page_count, 0, config.kMaxPageCount));
  if (config.page_bytes == 0) {
    if (config.page_count == 0) return absl::OkStatus();
    return InvalidField(
        "region.page_count",
        "region.page_count needs region.page_bytes; give that too, or with metadata "
        "options.frame_bytes");
  }
  if (config.size_bytes == 0) config.size_bytes = config.page_count * config.page_bytes;
  if (config.size_bytes == 0) return absl::OkStatus();

  const uint64_t fitting = config.size_bytes / config.page_bytes;
  if (fitting == 0 || fitting > config.kMaxPageCount) {
    return InvalidField(
        "region.size_bytes",
        absl::StrFormat("a region of %d bytes has %d pages of %d; give sizes that make 1 to %d",
                        config.size_bytes, fitting, config.page_bytes, config.kMaxPageCount));
  }
  if (config.page_count != 0 && config.page_count != fitting) {
    return InvalidField(
        "region.page_count",
        absl::StrFormat(
            "region.page_count is %d, but region.size_bytes makes it %d; give one or the other",
            config.page_count, fitting));
  }
  config.page_count = fitting;
  return absl::OkStatus();
}

absl::Status CheckIova(uint64_t iova, uint64_t size_bytes) {
  if (iova % RegionConfig::kIovaAlignment == 0 && size_bytes <= UINT64_MAX - iova) {
    return absl::OkStatus();
  }
  return InvalidField(
      "region.iova",
      absl::StrFormat(
          "region.iova is %#x; give a multiple of %d, with the region's %d bytes below 2^64", iova,
          RegionConfig::kIovaAlignment, size_bytes));
}

}  // namespace

absl::StatusOr<std::optional<RegionConfig>> RegionOf(const EndpointConfig& endpoint) {
  if (!endpoint.region) return std::nullopt;
  RegionConfig config = *endpoint.region;
  const Framing& framing = endpoint.framing;
  if (framing.metadata && framing.frame_bytes && config.page_bytes == 0) {
    config.page_bytes = framing.metadata->PageBytes(*framing.frame_bytes);
  }
  if (config.page_bytes == 0 && config.page_count != 0 && !framing.metadata)
    config.page_bytes = endpoint.array.bytes();
  RDMAD_RETURN_IF_ERROR(
      CheckRange("region.size_bytes", config.size_bytes, 0, config.kMaxSizeBytes));
  RDMAD_RETURN_IF_ERROR(SizePages(config));
  if (config.size_bytes == 0 && config.name.empty()) {
    return InvalidField(
        "region",
        "the region has no size; give region.size_bytes, or page_bytes and page_count, or the name "
        "of a region that exists");
  }
  RDMAD_RETURN_IF_ERROR(CheckIova(config.iova.value_or(0), config.size_bytes));
  if (config.size_bytes != 0) config.iova = config.iova.value_or(0);
  return config;
}

absl::Status CheckSameRegion(const RegionConfig& existing, const RegionConfig& wanted) {
  // Whoever gives a size describes the whole region, and must get no more access than that says.
  const bool complete = wanted.size_bytes != 0;
  absl::Status verdict;
  const auto compare = [&](std::string_view field, auto member, bool given) {
    if (!(complete || given) || existing.*member == wanted.*member) return;
    verdict.Update(AboutField(
        absl::StrFormat("region.%s", field),
        absl::AlreadyExistsError(absl::StrFormat("region %s exists with another %s, which `rdmactl "
                                                 "get` shows; give only its name to share "
                                                 "it, or use another name",
                                                 Quote(existing.name), field))));
  };
  compare("size_bytes", &RegionConfig::size_bytes, false);
  compare("page_bytes", &RegionConfig::page_bytes, wanted.page_bytes != 0);
  compare("iova", &RegionConfig::iova, wanted.iova.has_value());
  compare("remote_write", &RegionConfig::remote_write, wanted.remote_write);
  compare("remote_read", &RegionConfig::remote_read, wanted.remote_read);
  compare("local_write", &RegionConfig::local_write, wanted.local_write);
  return verdict;
}

}  // namespace rdmad

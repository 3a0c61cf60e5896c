#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "dataplane/base/bit_field.h"
#include "dataplane/metadata_format.h"
#include "dataplane/region_config.h"

namespace rdmad {

// A number in each datagram that rises by one.
struct PayloadCounter {
  bool operator==(const PayloadCounter&) const = default;

  uint32_t offset = 0;
  uint32_t bytes = 0;
  bool little_endian = false;
};

// What a sender's immediates, pages and datagrams mean. Errors name the members as the API does.
struct Framing {
  bool operator==(const Framing&) const = default;

  BitField channel_bits{7, 0};
  BitField counter_bits;
  std::optional<PayloadCounter> payload_counter;
  // Where the counter wraps. By default where its bits run out.
  std::optional<uint64_t> counter_modulus;
  // By default 31:8 if the region has pages.
  std::optional<BitField> page_bits;
  // The record that follows the frame in each page, or null.
  const MetadataFormat* metadata = nullptr;
  // The room for the frame before that record. By default the record ends the page.
  std::optional<uint64_t> frame_bytes;
  // With metadata the first is set by default, unless the second is.
  bool check_frame_crc = false;
  bool skip_frame_crc = false;
};

// Checks it against the endpoint's region, if any, and fills in what applies of the rest.
absl::StatusOr<Framing> Resolve(Framing framing, const std::optional<RegionConfig>& region);

}  // namespace rdmad

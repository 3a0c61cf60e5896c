#include "client/cli/emulators/image_pattern.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace rdmad {
namespace {

template <typename Element>
void FillRamp(uint64_t columns, uint64_t frame_number, std::span<std::byte> image) {
  static_assert(std::endian::native == std::endian::little);
  std::byte* next = image.data();
  for (uint64_t y = 0; y < image.size() / sizeof(Element) / columns; ++y) {
    const uint64_t first = 3 * y + frame_number;
    auto value = static_cast<Element>(first);
    for (uint64_t x = 0; x < columns; ++x, ++value, next += sizeof(value)) {
      std::memcpy(next, &value, sizeof(value));
    }
  }
}

void FillLittleEndian(const ArrayFormat& array, uint64_t frame_number, std::span<std::byte> image) {
  const uint64_t columns =
      array.shape.empty() ? image.size() / array.element_bytes : array.shape.back();
  switch (array.element_bytes) {
    case 1:
      return FillRamp<uint8_t>(columns, frame_number, image);
    case 2:
      return FillRamp<uint16_t>(columns, frame_number, image);
    case 4:
      return FillRamp<uint32_t>(columns, frame_number, image);
    case 8:
      return FillRamp<uint64_t>(columns, frame_number, image);
    default:
      return FillRamp<__uint128_t>(columns, frame_number, image);
  }
}

}  // namespace

void FillImagePattern(const ArrayFormat& array, uint64_t frame_number, std::span<std::byte> image) {
  FillLittleEndian(array, frame_number, image);
  if (!array.dtype.starts_with('>')) return;
  for (size_t at = 0; at < image.size(); at += array.element_bytes)
    std::ranges::reverse(image.subspan(at, array.element_bytes));
}

}  // namespace rdmad

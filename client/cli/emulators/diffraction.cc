#include "client/cli/emulators/diffraction.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

namespace rdmad::cli {
namespace {

// Each is a radius, as a share of the image's longer side, and a height.
constexpr std::pair<float, float> kRings[] = {{0.105F, 900}, {0.150F, 380}, {0.183F, 160},
                                              {0.235F, 260}, {0.300F, 90},  {0.352F, 120},
                                              {0.420F, 45},  {0.470F, 30}};
constexpr int kSpotCount = 90;
constexpr int kSpotReach = 5;

float Bell(float distance, float width) {
  return std::exp(-distance * distance / (2 * width * width));
}

void StoreCount(const ArrayFormat& array, float count, std::byte* element) {
  const bool is_big_endian = array.dtype.starts_with('>');
  const char kind = array.dtype.empty() ? 'u' : array.dtype[is_big_endian ? 1 : 0];
  const size_t bytes = array.element_bytes / (kind == 'c' ? 2 : 1);
  const double wide = count;
  const auto whole = static_cast<uint64_t>(bytes == 1 ? std::min(count / 8, 127.0F) : count);
  const bool is_float = (kind == 'f' || kind == 'c') && bytes > 2;
  std::memset(element, 0, array.element_bytes);
  std::memcpy(element,
              !is_float    ? static_cast<const void*>(&whole)
              : bytes == 4 ? static_cast<const void*>(&count)
                           : &wide,
              bytes);
  if (is_big_endian) std::reverse(element, element + bytes);
}

}  // namespace

Diffraction::Diffraction(ArrayFormat array, size_t image_bytes)
    : array_(std::move(array)),
      columns_(array_.shape.empty() ? image_bytes / array_.element_bytes : array_.shape.back()),
      rows_(image_bytes / array_.element_bytes / columns_),
      rings_(rows_ * columns_) {
  const auto size = static_cast<float>(std::max(rows_, columns_));
  for (size_t i = 0; i < rings_.size(); ++i) {
    const size_t row = i / columns_;
    const float x = (static_cast<float>(i % columns_) - static_cast<float>(columns_) / 2) / size;
    const float y = (static_cast<float>(row) - static_cast<float>(rows_) / 2) / size;
    const float radius = std::hypot(x, y);
    float photons = 2 + 0.6F / (0.002F + radius * radius);
    for (const auto& [ring, height] : kRings)
      photons += height * Bell(radius - ring, 0.002F + ring / 200);
    const bool is_shaded = radius < 0.028F || (x < 0 && std::abs(y) < 0.004F && rows_ > 1);
    rings_[i] = is_shaded ? 1 : photons;
  }
}

void Diffraction::AddSpots(uint64_t frame_number) {
  std::minstd_rand same(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): the same crystal each time.
  std::uniform_real_distribution<float> any(0, 1);
  const float turn = static_cast<float>(frame_number % 6283) / 500;
  for (int spot = 0; spot < kSpotCount; ++spot) {
    const float radius =
        (0.06F + 0.45F * any(same)) * static_cast<float>(std::max(rows_, columns_));
    const float angle = 6.283F * any(same) + turn;
    const float height =
        6000 * any(same) * Bell(std::sin(40 * turn + static_cast<float>(spot)), 0.5F);
    const int64_t x = std::lround(radius * std::cos(angle)) + static_cast<int64_t>(columns_ / 2);
    const int64_t y = std::lround(radius * std::sin(angle)) + static_cast<int64_t>(rows_ / 2);
    for (int down = -kSpotReach; down <= kSpotReach; ++down) {
      for (int across = -kSpotReach; across <= kSpotReach; ++across) {
        const auto row = static_cast<size_t>(y + down);
        const auto column = static_cast<size_t>(x + across);
        if (row >= rows_ || column >= columns_) continue;
        expected_[row * columns_ + column] +=
            height * Bell(static_cast<float>(std::hypot(down, across)), 1.3F);
      }
    }
  }
}

void Diffraction::Fill(uint64_t frame_number, std::span<std::byte> image) {
  expected_ = rings_;
  AddSpots(frame_number);
  uint64_t random = frame_number;
  for (size_t i = 0; i < expected_.size(); ++i) {
    random = random * 6364136223846793005 + 1442695040888963407;
    // The sum of two is near enough to a photon's noise.
    const float noise = static_cast<float>((random >> 56) + (random >> 48 & 0xff)) / 104 - 2.45F;
    StoreCount(array_, std::max(expected_[i] + noise * std::sqrt(expected_[i]), 0.0F),
               &image[i * array_.element_bytes]);
  }
}

}  // namespace rdmad::cli

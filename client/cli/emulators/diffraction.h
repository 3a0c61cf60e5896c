#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dataplane/image_format.h"

namespace rdmad::cli {

// Something to look at: a powder's rings behind a beamstop, a turning crystal's spots, and noise.
class Diffraction {
 public:
  Diffraction(ArrayFormat array, size_t image_bytes);

  void Fill(uint64_t frame_number, std::span<std::byte> image);

 private:
  void AddSpots(uint64_t frame_number);

  const ArrayFormat array_;
  const size_t columns_;
  const size_t rows_;
  // For each pixel, in photons.
  std::vector<float> rings_;
  std::vector<float> expected_;
};

}  // namespace rdmad::cli

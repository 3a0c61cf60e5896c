// The test pattern of images. Taken as a little-endian unsigned number, the element in column x of
// row y is x + 3y + the frame number, cut to its width. Rows are counted through the whole image.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "dataplane/image_format.h"

namespace rdmad {

void FillImagePattern(const ArrayFormat& array, uint64_t frame_number, std::span<std::byte> image);

}  // namespace rdmad

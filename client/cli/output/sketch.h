#pragma once

#include <span>
#include <string>

#include "dataplane/image_format.h"

namespace rdmad::cli {

// A few lines of characters that get denser with an image's values, taken as unsigned numbers.
std::string Sketch(const ArrayFormat& array, std::span<const std::byte> image);

}  // namespace rdmad::cli

#include "client/cli/output/sketch.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace rdmad::cli {

std::string Sketch(const ArrayFormat& array, std::span<const std::byte> image) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  const uint64_t elements = image.size() / array.element_bytes;
  const uint64_t width = array.shape.empty() ? elements : array.shape.back();
  const uint64_t columns = std::min<uint64_t>(width, 64);
  const uint64_t rows = std::min<uint64_t>(elements / width, 12);
  std::vector<double> values;
  for (uint64_t i = 0; i < rows * columns; ++i) {
    const uint64_t element =
        i / columns * (elements / width) / rows * width + i % columns * width / columns;
    uint64_t value = 0;
    std::memcpy(&value, &image[element * array.element_bytes],
                std::min<size_t>(array.element_bytes, sizeof(value)));
    values.push_back(static_cast<double>(value));
  }
  const auto [least, most] = std::ranges::minmax(values);
  std::string text;
  for (size_t i = 0; i < values.size(); ++i) {
    const double share = (values[i] - least) / (most - least + 1);
    text += kShades[std::min(static_cast<size_t>(share * kShades.size()), kShades.size() - 1)];
    if ((i + 1) % columns == 0) text += '\n';
  }
  return text;
}

}  // namespace rdmad::cli

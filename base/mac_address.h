#pragma once

#include <array>
#include <cstdint>

namespace rdmad {

using MacAddress = std::array<uint8_t, 6>;

}  // namespace rdmad

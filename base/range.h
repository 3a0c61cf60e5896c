#pragma once

#include <cstdint>

namespace rdmad {

// Whether `length` bytes at `offset` lie within `size`. No sum is formed, so none can wrap.
constexpr bool RangeFits(uint64_t offset, uint64_t length, uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace rdmad

// The immediate of each message that `push` sends and `cat` reads. docs/links.md gives the format.
#pragma once

#include <cstdint>

namespace rdmad::cli {

struct StreamMark {
  static constexpr uint32_t kNumbers = 1 << 21;

  static StreamMark Of(uint32_t immediate) {
    return {.number = (immediate >> 8) % kNumbers,
            .is_first = (immediate >> 31 & 1) != 0,
            .is_end = (immediate >> 30 & 1) != 0,
            .is_abort = (immediate >> 29 & 1) != 0};
  }

  // The low 8 bits are the channel, and stay 0.
  uint32_t immediate() const {
    return uint32_t{is_first} << 31 | uint32_t{is_end} << 30 | uint32_t{is_abort} << 29 |
           static_cast<uint32_t>(number % kNumbers) << 8;
  }

  uint64_t number = 0;
  bool is_first = false;
  // Each of these is an empty message after the last byte.
  bool is_end = false;
  bool is_abort = false;
};

}  // namespace rdmad::cli

#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "client/cpp/frame_handle.h"

namespace rdmad::cli {

// Sums up what a reader has seen.
struct FrameTally {
  // With `verify`, a frame is wrong unless its payload is the test pattern for its immediate,
  // or for the number in its metadata.
  void Add(const FrameInfo& frame, std::span<const std::byte> payload, bool verify);

  // From the first frame's arrival to the last one's.
  std::chrono::nanoseconds elapsed() const {
    return std::chrono::nanoseconds(last_time_ns - first_time_ns);
  }

  uint64_t frames = 0;
  uint64_t bytes = 0;
  uint64_t missed = 0;
  // Before they became frames.
  uint64_t lost = 0;
  uint64_t damaged = 0;
  uint64_t wrong = 0;
  int64_t first_time_ns = 0;
  int64_t last_time_ns = 0;
};

}  // namespace rdmad::cli

#pragma once

#include <cstdint>

namespace rdmad {

// The one on memory is the data plane's.
struct Limits {
  uint32_t endpoints = 8192;
  // Of one endpoint.
  uint32_t readers = 256;
  uint32_t streams = 32768;
  uint32_t request_bytes = 4 << 20;
};

}  // namespace rdmad

#pragma once

#include <algorithm>
#include <cstdint>

#include "dataplane/framing/frame_log.h"
#include "dataplane/reader.h"

namespace rdmad {

struct FoundStart {
  // Moves on to `oldest`, if that is later.
  void KeepFrom(uint64_t oldest) {
    is_gone |= sequence < oldest && !takes_any;
    sequence = std::max(sequence, oldest);
  }

  uint64_t sequence = 0;
  bool takes_any = false;
  // Whether frames that were asked for lie before it, or may.
  bool is_gone = false;
};

// It holds nothing, so the writer may retire that frame at any moment.
FoundStart FindStart(const FrameLog& log, const Reader::Start& start);

}  // namespace rdmad

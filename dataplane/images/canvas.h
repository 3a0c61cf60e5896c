#pragma once

#include <vector>

#include "dataplane/images/coverage.h"
#include "ring/frame.h"

namespace rdmad::images {

// An image in the making.
struct Canvas {
  // What a packet behind the window may be, if the sender has not started again.
  struct Likeness {
    uint32_t duplicates = 0;
    // Holes of an image that is closed, or of one that was lost.
    uint32_t late = 0;
    // From before the first image.
    uint32_t early = 0;
    // Too far behind to tell, or unlike what was delivered in their place.
    uint32_t unknown = 0;
    uint32_t different = 0;

    uint32_t unexplained() const { return duplicates + early + unknown + different; }
  };

  struct State {
    uint64_t number = 0;
    // Null if no slot was free, or for a number that has no image.
    std::byte* slot = nullptr;
    bool is_image = true;
    uint32_t packets = 0;
    uint32_t idle_ticks = 0;
    // How many images far below it were begun since its last packet.
    uint32_t overtaken = 0;
    // Whether two packets for one place have differed.
    bool is_disputed = false;
    // Whether a packet of a new run may have filled one of its holes.
    bool may_be_mixed = false;
    // Whether a channel has gone back to fill a hole since the newest image began, as it would at
    // the start of a new run.
    bool has_stepped_back = false;
    bool is_verified = true;
    // Of its first packet.
    int64_t time_ns = 0;
    DatagramSource source;
    Likeness likeness;
  };

  explicit Canvas(const Plan& plan) : coverage(plan), record(plan.record.bytes()) {}

  bool is_complete() const { return !state.is_image || coverage.is_complete(); }

  State state;
  Coverage coverage;
  std::vector<std::byte> record;
};

}  // namespace rdmad::images

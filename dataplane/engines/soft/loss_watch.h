#pragma once

#include <cstdint>

#include "base/uint24.h"
#include "ring/frame.h"

namespace rdmad::soft {

// Tells from a UC peer's PSNs whether all the packets of a frame have come. A frame may be many
// WRITEs, and a packet that is late, but ahead of the frame's last, does no harm. For one thread.
class LossWatch {
 public:
  // The peer's PSN may run freely, so a first packet with another is no sign of loss.
  explicit LossWatch(Psn first = {}) : expected_(first) {}

  // Takes every packet's PSN. Returns how many it has skipped.
  uint32_t Note(Psn psn);
  // Whether that packet is not the newest, and whether that is because it has come before.
  bool late() const { return late_; }
  bool repeated() const { return repeated_; }
  // Whether its PSN is from before the frame.
  bool stale() const { return stale_; }
  // Whether any packet has been missing, if only for a while.
  bool has_missed() const { return has_missed_; }

  // That packet is the first of a frame, so what was lost before it belongs to others.
  void BeginFrame();
  // That packet was not placed.
  void Spoil() {
    ++missing_;
    has_missed_ = true;
  }
  // Of the frame, if that packet is its last.
  Integrity Verdict() const;
  void EndFrame();

 private:
  // How many PSNs back a packet can be late. One further back means that the peer has started over.
  static constexpr int32_t kMemory = 64;

  Psn expected_;
  bool started_ = false;
  bool late_ = false;
  bool repeated_ = false;
  bool stale_ = false;
  bool has_missed_ = false;
  // Bit n is set if the packet n before the newest has not come.
  uint64_t holes_ = 0;
  // Of the frame: how many PSNs it spans so far, and how many of those have not been placed.
  uint64_t span_ = 0;
  uint64_t missing_ = 0;
  // Whether the PSNs have taken a step in it that could hide a loss.
  bool doubtful_ = false;
};

}  // namespace rdmad::soft

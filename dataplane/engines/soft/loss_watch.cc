#include "dataplane/engines/soft/loss_watch.h"

#include <utility>

namespace rdmad::soft {

uint32_t LossWatch::Note(Psn psn) {
  int32_t lead = Distance(expected_, psn);
  if ((!std::exchange(started_, true) && lead != 0) || lead < -kMemory) {
    doubtful_ = true;
    holes_ = 0;
    lead = 0;
  }
  late_ = lead < 0;
  repeated_ = stale_ = false;
  has_missed_ |= lead > 0;
  if (!late_) {
    holes_ = lead + 1 < kMemory ? (holes_ + 1) * (uint64_t{2} << lead) - 2 : ~uint64_t{1};
    missing_ += lead;
    span_ += lead + 1;
    expected_ = psn + 1;
    return lead;
  }
  const uint64_t age = -lead - 1;
  repeated_ = (holes_ >> age & 1) == 0;
  holes_ &= ~(uint64_t{1} << age);
  stale_ = age >= span_;
  if (!repeated_ && !stale_) --missing_;
  // A repeat from before the frame looks the same as a peer that has started over close behind.
  doubtful_ |= repeated_ && stale_;
  return 0;
}

void LossWatch::BeginFrame() {
  EndFrame();
  span_ = 1;
}

Integrity LossWatch::Verdict() const {
  if (late_) return Integrity::kUnknown;
  if (missing_ > 0) return Integrity::kDamaged;
  return doubtful_ ? Integrity::kUnknown : Integrity::kVerified;
}

void LossWatch::EndFrame() {
  span_ = missing_ = 0;
  doubtful_ = false;
}

}  // namespace rdmad::soft

#include "dataplane/images/coverage.h"

#include <algorithm>

namespace rdmad::images {
namespace {

// Beyond one for each block of the mask, for packets that are much smaller than those.
constexpr size_t kSpareRanges = 64;

}  // namespace

Coverage::Coverage(const Plan& plan)
    : plan_(plan), mask_(plan.record.mask_bytes() / sizeof(uint64_t)) {
  if (plan.takes_offsets()) ranges_.reserve(plan.packet_count() + kSpareRanges);
}

void Coverage::Clear() {
  std::ranges::fill(mask_, 0);
  count_ = 0;
  ranges_.clear();
}

Coverage::Added Coverage::AddRange(uint32_t begin, uint32_t end) {
  const auto after = std::ranges::upper_bound(ranges_, begin, {}, &Range::begin);
  Range* const before = after == ranges_.begin() ? nullptr : &*std::prev(after);
  const bool has_after = after != ranges_.end();
  if ((before != nullptr && before->end > begin) || (has_after && after->begin < end)) {
    return Added::kThere;
  }
  const bool joins_after = has_after && after->begin == end;
  if (before != nullptr && before->end == begin) {
    before->end = joins_after ? after->end : end;
    if (joins_after) ranges_.erase(after);
  } else if (joins_after) {
    after->begin = begin;
  } else if (ranges_.size() < ranges_.capacity()) {
    ranges_.insert(after, {begin, end});
  } else {
    return Added::kTooScattered;
  }
  return Added::kNew;
}

bool Coverage::HasRange(uint32_t begin, uint32_t end) const {
  const auto after = std::ranges::upper_bound(ranges_, begin, {}, &Range::begin);
  return after != ranges_.begin() && std::prev(after)->end >= end;
}

bool Coverage::Has(const Piece& piece) const {
  return plan_.takes_offsets() ? HasRange(piece.offset, piece.offset + piece.payload.size())
                               : HasPacket(piece.index);
}

void Coverage::Settle(absl::FunctionRef<void(uint32_t, uint32_t)> on_hole) {
  if (count_ == plan_.packet_count()) return;
  if (plan_.takes_offsets() && is_complete()) {
    count_ = plan_.packet_count();
    std::ranges::fill(mask_, UINT64_MAX);
    mask_.back() >>= -count_ % 64;
    return;
  }
  for (uint32_t index = 0; index < plan_.packet_count(); ++index) {
    const auto [offset, bytes] = plan_.places[index];
    if (!plan_.takes_offsets()) {
      if (!HasPacket(index)) on_hole(offset, bytes);
    } else if (HasRange(offset, offset + bytes)) {
      Set(index);
    }
  }
  if (!plan_.takes_offsets()) return;
  uint32_t done = 0;
  for (const Range& range : ranges_) {
    on_hole(done, range.begin - done);
    done = range.end;
  }
  on_hole(done, plan_.image_bytes - done);
}

}  // namespace rdmad::images

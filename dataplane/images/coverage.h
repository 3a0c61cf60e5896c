#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "dataplane/images/packet.h"
#include "dataplane/images/plan.h"

namespace rdmad::images {

inline bool HasBit(std::span<const uint64_t> mask, uint32_t index) {
  return (mask[index / 64] >> index % 64 & 1) != 0;
}

// Which of an image's bytes have come. It allocates only when it is made.
class Coverage {
 public:
  enum class Added { kNew, kThere, kTooScattered };

  explicit Coverage(const Plan& plan);

  void Clear();
  // Changes nothing unless all of it is new.
  Added Add(const Piece& piece) {
    if (plan_.takes_offsets()) return AddRange(piece.offset, piece.offset + piece.payload.size());
    if (HasBit(mask_, piece.index)) return Added::kThere;
    Set(piece.index);
    return Added::kNew;
  }
  // The same, for a plan that takes offsets.
  Added AddRange(uint32_t begin, uint32_t end);
  // Whether all of it has come.
  bool Has(const Piece& piece) const;
  bool HasPacket(uint32_t index) const { return HasBit(mask_, index); }
  bool is_complete() const {
    if (!plan_.takes_offsets()) return count_ == plan_.expected_count;
    return ranges_.size() == 1 && ranges_[0].end - ranges_[0].begin == plan_.image_bytes;
  }

  // Once nothing more is added: finishes the mask, and gives each run of bytes that has not come.
  void Settle(absl::FunctionRef<void(uint32_t offset, uint32_t bytes)> on_hole);
  std::span<const uint64_t> mask() const { return mask_; }
  uint32_t missing_count() const { return plan_.expected_count - count_; }

 private:
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  void Set(uint32_t index) {
    mask_[index / 64] |= uint64_t{1} << index % 64;
    ++count_;
  }
  bool HasRange(uint32_t begin, uint32_t end) const;

  const Plan& plan_;
  std::vector<uint64_t> mask_;
  uint32_t count_ = 0;
  // For a plan that takes offsets: in order, and no two touch.
  std::vector<Range> ranges_;
};

}  // namespace rdmad::images

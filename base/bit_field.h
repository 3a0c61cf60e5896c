#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace rdmad {

// Some adjacent bits of an immediate. Without any it always reads 0.
class BitField {
 public:
  constexpr BitField() = default;
  constexpr BitField(int high, int low)
      : mask_(UINT32_MAX >> (31 - (high - low))), shift_(static_cast<uint32_t>(low)) {}

  // "31:8", as hardware manuals write it, or "none".
  static absl::StatusOr<BitField> Parse(std::string_view text);
  std::string ToString() const;

  constexpr bool empty() const { return mask_ == 0; }
  constexpr uint64_t value_count() const { return uint64_t{mask_} + 1; }
  constexpr uint32_t Extract(uint32_t word) const { return word >> shift_ & mask_; }
  // `word` with the low bits of `value` in this field.
  constexpr uint32_t Insert(uint64_t value, uint32_t word = 0) const {
    return (word & ~(mask_ << shift_)) | (static_cast<uint32_t>(value) & mask_) << shift_;
  }

  constexpr bool operator==(const BitField&) const = default;

 private:
  uint32_t mask_ = 0;
  uint32_t shift_ = 0;
};

}  // namespace rdmad

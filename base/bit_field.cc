#include "base/bit_field.h"

#include <bit>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace rdmad {

absl::StatusOr<BitField> BitField::Parse(std::string_view text) {
  if (absl::EqualsIgnoreCase(ToAbsl(Trim(text)), "none")) return BitField();
  const std::vector<std::string> ends = absl::StrSplit(ToAbsl(text), ':');
  int high = 0;
  int low = 0;
  if (ends.size() == 2 && absl::SimpleAtoi(ends[0], &high) && absl::SimpleAtoi(ends[1], &low) &&
      0 <= low && low <= high && high < 32) {
    return BitField(high, low);
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is no bit field; give the highest and the lowest bit, from 31 to 0, like 31:8, or none",
      Quote(text)));
}

std::string BitField::ToString() const {
  return empty() ? "none" : absl::StrFormat("%d:%d", shift_ + std::popcount(mask_) - 1, shift_);
}

}  // namespace rdmad

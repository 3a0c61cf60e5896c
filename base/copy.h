#pragma once

#include <algorithm>
#include <iterator>

namespace rdmad {

// In place of std::ranges::copy, which in GCC 12 takes a range of const bytes one at a time.
// Returns the end of the copy.
template <typename Range, typename Out>
Out CopyAll(const Range& from, Out to) {
  return std::copy(std::begin(from), std::end(from), to);
}

}  // namespace rdmad

#include "dataplane/readers/seen_frames.h"

#include <algorithm>

namespace rdmad {

void SeenFrames::Add(uint64_t begin, uint64_t end) {
  begin = std::max(begin, folded_before_);
  if (begin >= end) return;
  auto run = runs_.upper_bound(begin);
  if (run != runs_.begin() && std::prev(run)->second >= begin) --run;
  for (; run != runs_.end() && run->first <= end; run = runs_.erase(run)) {
    begin = std::min(begin, run->first);
    end = std::max(end, run->second);
  }
  runs_[begin] = end;
}

uint64_t SeenFrames::CountBefore(uint64_t sequence) {
  while (!runs_.empty() && runs_.begin()->first < sequence) {
    const auto [begin, end] = *runs_.begin();
    runs_.erase(runs_.begin());
    folded_ += std::min(end, sequence) - begin;
    if (end > sequence) runs_[sequence] = end;
  }
  folded_before_ = sequence;
  return folded_;
}

}  // namespace rdmad

#pragma once

#include <cstdint>
#include <map>

namespace rdmad {

// The frames that any reader has had, as runs of sequence numbers.
class SeenFrames {
 public:
  void Add(uint64_t begin, uint64_t end);
  // How many lie below `sequence`, which must not go down from call to call. They are folded into
  // a count, so calling this keeps the runs few.
  uint64_t CountBefore(uint64_t sequence);
  bool is_crowded() const { return runs_.size() > 64; }

 private:
  // Disjoint, begin to end.
  std::map<uint64_t, uint64_t> runs_;
  uint64_t folded_ = 0;
  uint64_t folded_before_ = 0;
};

}  // namespace rdmad

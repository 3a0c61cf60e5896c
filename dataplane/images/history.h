#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/copy.h"
#include "dataplane/images/coverage.h"

namespace rdmad::images {

// The last images that were closed, to tell what a packet for one of them is.
class History {
 public:
  struct Entry {
    uint64_t number = 0;
    // If it was published.
    std::optional<uint64_t> sequence;
    std::vector<uint64_t> mask;
  };

  static constexpr size_t kLength = 64;

  explicit History(const Plan& plan)
      : entries_(kLength, {.mask = std::vector<uint64_t>(plan.record.mask_bytes() / 8)}) {}

  void Clear() { count_ = 0; }
  void Add(uint64_t number, std::optional<uint64_t> sequence, std::span<const uint64_t> mask) {
    Entry& entry = entries_[count_++ % kLength];
    entry.number = number;
    entry.sequence = sequence;
    CopyAll(mask, entry.mask.begin());
  }

  const Entry* Find(uint64_t number) const {
    for (uint64_t back = 1; back <= std::min(count_, kLength); ++back) {
      const Entry& entry = entries_[(count_ - back) % kLength];
      if (entry.number == number) return &entry;
    }
    return nullptr;
  }
  // Null if there is none.
  const Entry* oldest() const {
    return count_ == 0 ? nullptr : &entries_[count_ <= kLength ? 0 : count_ % kLength];
  }
  bool has_all() const { return count_ <= kLength; }

 private:
  std::vector<Entry> entries_;
  uint64_t count_ = 0;
};

}  // namespace rdmad::images

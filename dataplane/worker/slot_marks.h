#pragma once

#include <algorithm>
#include <cstring>

#include "dataplane/engines/work.h"

namespace rdmad {

// Tells a WRITE from a SEND on a device whose completions do not: only a SEND overwrites the mark
// that its slot was posted with. For the worker alone.
class SlotMarks {
 public:
  SlotMarks(uint64_t seed, bool has_pages) : seed_(seed), has_pages_(has_pages) {}

  // Every slot has room for it, since they are a cache line apart.
  void Mark(uint64_t sequence, std::byte* slot) const {
    const uint64_t mark = MarkOf(sequence);
    std::memcpy(slot, &mark, sizeof(mark));
  }

  // Corrects the completion of the frame `sequence`.
  void Read(uint64_t sequence, const std::byte* slot, Completion& completion) {
    is_honest_ |= completion.is_write;
    if (is_honest_ || !completion.has_immediate || (completion.length == 0 && !has_pages_)) return;
    const uint64_t mark = MarkOf(sequence);
    completion.is_write =
        std::memcmp(slot, &mark, std::min<size_t>(completion.length, sizeof(mark))) == 0;
    // So short a SEND might equal its mark.
    if (completion.is_write && completion.length < kSureBytes)
      completion.integrity = Integrity::kUnknown;
  }

 private:
  static constexpr uint32_t kSureBytes = 8;

  uint64_t MarkOf(uint64_t sequence) const {
    const uint64_t spread = (seed_ + sequence) * 0x9e3779b97f4a7c15;
    return spread ^ spread >> 32;
  }

  const uint64_t seed_;
  const bool has_pages_;
  // Once it has named one WRITE, it names them all.
  bool is_honest_ = false;
};

}  // namespace rdmad

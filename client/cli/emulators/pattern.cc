#include "client/cli/emulators/pattern.h"

#include <endian.h>

#include <cstring>

namespace rdmad {
namespace {

constexpr uint64_t kStep = 0x9e3779b97f4a7c15;
constexpr size_t kWordBytes = sizeof(uint64_t);

// Calls `visit(offset, word, size)` along a payload. The size is a constant for all but the last
// word, so that the compiler makes plain loads and stores of it.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachWord(uint32_t immediate, size_t length, Visit visit) {
  uint64_t word = immediate >> 8;
  size_t offset = 0;
  for (; offset + kWordBytes <= length; offset += kWordBytes, word += kStep) {
    visit(offset, htole64(word), kWordBytes);
  }
  if (offset < length) visit(offset, htole64(word), length - offset);
}

}  // namespace

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void FillPattern(uint32_t immediate, std::span<std::byte> payload) {
  ForEachWord(immediate, payload.size(), [&](size_t offset, uint64_t word, size_t size) {
    std::memcpy(&payload[offset], &word, size);
  });
}

bool MatchesPattern(uint32_t immediate, std::span<const std::byte> payload) {
  bool matches = true;
  ForEachWord(immediate, payload.size(), [&](size_t offset, uint64_t word, size_t size) {
    matches &= std::memcmp(&payload[offset], &word, size) == 0;
  });
  return matches;
}

}  // namespace rdmad

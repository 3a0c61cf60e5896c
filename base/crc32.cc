#include "base/crc32.h"

#include <isa-l/crc.h>
#include <zlib.h>

namespace rdmad {
namespace {

// Without it ISA-L goes byte by byte, and zlib is the faster. Hypervisors' default processor models
// lack it.
bool HasCarrylessMultiply() {
#ifdef __x86_64__
  return __builtin_cpu_supports("pclmul");
#else
  return true;
#endif
}

}  // namespace

uint32_t Crc32(std::span<const std::byte> bytes, uint32_t before) {
  // zlib takes a null pointer to ask for the initial value.
  if (bytes.empty()) return before;
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  return HasCarrylessMultiply() ? crc32_gzip_refl(before, data, bytes.size())
                                : crc32_z(before, data, bytes.size());
}

}  // namespace rdmad

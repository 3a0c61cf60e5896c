#include "client/recording/format.h"

#include <isa-l/crc.h>

namespace rdmad::recording {

uint32_t Checksum(std::span<const std::byte> bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace rdmad::recording

#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "base/socket_address.h"
#include "base/unique_fd.h"

namespace rdmad {

// For the family of `address`, unbound, and never blocking.
absl::StatusOr<UniqueFd> OpenUdpSocket(const SocketAddress& address);

absl::Status SetSocketOption(const UniqueFd& fd, int level, int option, int value);

absl::StatusOr<SocketAddress> BoundAddress(const UniqueFd& fd);

// The datagrams that the kernel has dropped for it, nearly always for a full buffer. It wraps.
uint32_t KernelDrops(const UniqueFd& fd);

struct SocketMemory {
  uint32_t waiting_bytes = 0;
  uint32_t drops = 0;
};
SocketMemory MemoryOf(int fd);

// Carries such a count on past 32 bits, from the total at the last look.
constexpr uint64_t Unwrap(uint64_t before, uint32_t now) {
  return before + static_cast<uint32_t>(now - before);
}
static_assert(Unwrap(UINT32_MAX, 4) == uint64_t{UINT32_MAX} + 5);

}  // namespace rdmad

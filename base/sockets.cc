#include "base/sockets.h"

#include <linux/sock_diag.h>

#include <array>

#include "base/status.h"

namespace rdmad {

absl::StatusOr<UniqueFd> OpenUdpSocket(const SocketAddress& address) {
  UniqueFd fd(socket(address.generic.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd.valid()) return SystemError(errno, "cannot open a UDP socket");
  return fd;
}

absl::Status SetSocketOption(const UniqueFd& fd, int level, int option, int value) {
  if (setsockopt(fd.get(), level, option, &value, sizeof(value)) == 0) return absl::OkStatus();
  return SystemError(errno, "cannot set up the UDP socket");
}

absl::StatusOr<SocketAddress> BoundAddress(const UniqueFd& fd) {
  SocketAddress bound;
  socklen_t size = sizeof(bound);
  if (getsockname(fd.get(), &bound.generic, &size) == 0) return bound;
  return SystemError(errno, "cannot read the UDP socket's port");
}

uint32_t KernelDrops(const UniqueFd& fd) { return MemoryOf(fd.get()).drops; }

SocketMemory MemoryOf(int fd) {
  std::array<uint32_t, SK_MEMINFO_VARS> info{};
  socklen_t size = sizeof(info);
  getsockopt(fd, SOL_SOCKET, SO_MEMINFO, info.data(), &size);
  return {info[SK_MEMINFO_RMEM_ALLOC], info[SK_MEMINFO_DROPS]};
}

}  // namespace rdmad

#include "dataplane/engines/soft/udp_socket.h"

#include <netinet/udp.h>

#include "absl/strings/str_format.h"
#include "base/sockets.h"
#include "base/status.h"
#include "dataplane/engines/soft/ip_options.h"
#include "net/interfaces.h"

namespace rdmad::soft {
namespace {

absl::StatusOr<UniqueFd> OpenBound(const SocketAddress& local) {
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenUdpSocket(local));
  if (bind(fd.get(), &local.generic, local.size()) == 0) return fd;

  const int error = errno;
  return SystemError(
      error, "cannot bind UDP " + local.ToString(),
      error == EADDRINUSE
          ? "another program holds it (see `ss -uanp`; a loaded rdma_rxe module holds 4791 on "
            "every address), so stop that, use another address, or set options.udp_port"
          : "use an address of this host that is not tentative, and a port above 1023");
}

}  // namespace

absl::StatusOr<uint32_t> RouteMtu(const SocketAddress& from, const SocketAddress& to) {
  const absl::StatusOr<UniqueFd> bound = OpenBound({from.host(), 0, from.interface()});
  if (absl::IsFailedPrecondition(bound.status())) return AddressGone(from.host());
  RDMAD_RETURN_IF_ERROR(bound.status());
  const UniqueFd& probe = *bound;
  int mtu = 0;
  socklen_t size = sizeof(mtu);
  if (connect(probe.get(), &to.generic, to.size()) != 0 ||
      getsockopt(probe.get(), IpOptions::For(to).level, IpOptions::For(to).mtu, &mtu, &size) != 0) {
    const int error = errno;
    return SystemError(
        // The kernel says EINVAL when a loopback source would leave the host.
        error == EINVAL ? ENETUNREACH : error,
        absl::StrFormat("no route from %s to %s", from.host().ToIpString(), to.host().ToIpString()),
        "check the remote GID, or create the endpoint on an address that reaches it");
  }
  return mtu;
}

absl::StatusOr<std::unique_ptr<UdpSocket>> UdpSocket::Bind(const SocketAddress& address,
                                                           int buffer_bytes) {
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenBound(address));
  const IpOptions& ip = IpOptions::For(address);
  // The ICRC covers the IPv4 ID, which this option fixes at 0 as long as the socket is unconnected.
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, ip.level, ip.mtu_discovery, IP_PMTUDISC_DO));
  RDMAD_RETURN_IF_ERROR(
      SetSocketOption(fd, ip.level, ip.default_hop_limit, Marking::kDefaultHopLimit));
  // RoCE leaves the UDP checksum out, which IPv6 otherwise forbids.
  if (!address.is_ipv4())
    RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_RCVBUF, buffer_bytes));
  RDMAD_RETURN_IF_ERROR(SetSocketOption(fd, SOL_SOCKET, SO_SNDBUF, buffer_bytes));
  RDMAD_ASSIGN_OR_RETURN(const SocketAddress bound, BoundAddress(fd));
  return std::unique_ptr<UdpSocket>(new UdpSocket(std::move(fd), bound));
}

uint64_t UdpSocket::kernel_drops() const {
  const std::lock_guard lock(drops_mutex_);
  return drops_ = Unwrap(drops_, KernelDrops(fd_));
}

}  // namespace rdmad::soft

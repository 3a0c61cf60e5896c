#include "dataplane/soft/udp_socket.h"

#include <linux/sock_diag.h>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/soft/icrc.h"

namespace rdmad::soft {
namespace {

// Room for several senders' full windows. The kernel cuts it to net.core.rmem_max and wmem_max.
constexpr int kSocketBufferBytes = 8 << 20;

sockaddr* Generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

absl::StatusOr<UniqueFd> OpenBound(const Gid& address, uint16_t port) {
  UniqueFd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd.valid()) return SystemError(errno, "cannot open a UDP socket");
  sockaddr_in local = SocketAddress(address, port);
  if (bind(fd.get(), Generic(local), sizeof(local)) == 0) return fd;

  const int error = errno;
  return SystemError(
      error, absl::StrFormat("cannot bind UDP %s:%d", address.ToIpString(), port),
      error == EADDRINUSE
          ? "another program holds it (see `ss -uanp`; a loaded rdma_rxe module holds 4791 on "
            "every address), so stop that, use another address, or set options.udp_port"
          : "use an address of this host, and a port above 1023");
}

absl::Status SetOption(const UniqueFd& fd, int level, int option, int value) {
  if (setsockopt(fd.get(), level, option, &value, sizeof(value)) == 0) return absl::OkStatus();
  return SystemError(errno, "cannot set up the UDP socket");
}

}  // namespace

sockaddr_in SocketAddress(const Gid& ipv4, uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {ipv4.ipv4()}};
}

absl::StatusOr<uint32_t> RouteMtu(const Gid& from, const sockaddr_in& to) {
  RDMAD_ASSIGN_OR_RETURN(const UniqueFd probe, OpenBound(from, 0));
  sockaddr_in peer = to;
  int mtu = 0;
  socklen_t size = sizeof(mtu);
  if (connect(probe.get(), Generic(peer), sizeof(peer)) != 0 ||
      getsockopt(probe.get(), IPPROTO_IP, IP_MTU, &mtu, &size) != 0) {
    const int error = errno;
    return SystemError(
        // The kernel says EINVAL when a loopback source would leave the host.
        error == EINVAL ? ENETUNREACH : error,
        absl::StrFormat("no route from %s to %s", from.ToIpString(),
                        Gid::FromIpv4(to.sin_addr.s_addr).ToIpString()),
        "check the remote GID, or create the endpoint on an address that reaches it");
  }
  return mtu;
}

UdpSocket::Batch::Batch() {
  for (size_t i = 0; i < kBatchDatagrams; ++i) {
    vectors[i] = {.iov_base = buffers[i].bytes.data(), .iov_len = buffers[i].bytes.size()};
    headers[i].msg_hdr = {.msg_name = &peers[i],
                          .msg_namelen = sizeof(peers[i]),
                          .msg_iov = &vectors[i],
                          .msg_iovlen = 1};
  }
}

absl::StatusOr<std::unique_ptr<UdpSocket>> UdpSocket::Bind(const Gid& address, uint16_t port) {
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenBound(address, port));
  // The ICRC covers the IPv4 ID, which this option fixes at 0 as long as the socket is unconnected.
  RDMAD_RETURN_IF_ERROR(SetOption(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO));
  RDMAD_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes));
  RDMAD_RETURN_IF_ERROR(SetOption(fd, SOL_SOCKET, SO_SNDBUF, kSocketBufferBytes));
  sockaddr_in bound{};
  socklen_t size = sizeof(bound);
  if (getsockname(fd.get(), Generic(bound), &size) != 0) {
    return SystemError(errno, "cannot read the UDP socket's port");
  }
  return std::unique_ptr<UdpSocket>(new UdpSocket(std::move(fd), bound));
}

void UdpSocket::Receive() {
  if (has_received()) return;
  const int count = recvmmsg(fd(), inbox_.headers.data(), kBatchDatagrams, 0, nullptr);
  inbox_.begin = 0;
  inbox_.end = std::max(count, 0);
}

UdpSocket::Datagram UdpSocket::Peek() const {
  const size_t i = inbox_.begin;
  return {inbox_.peers[i], std::span(inbox_.buffers[i].bytes).first(inbox_.headers[i].msg_len)};
}

void UdpSocket::Queue(const Packet& packet, const sockaddr_in& to) {
  const size_t i = outbox_.end++;
  const std::span<std::byte> datagram =
      Encode(packet, std::span(outbox_.buffers[i].bytes).first<kLargestDatagram>());
  WriteIcrc(address_, to, datagram);
  outbox_.peers[i] = to;
  outbox_.vectors[i].iov_len = datagram.size();
}

void UdpSocket::Send() {
  while (has_unsent()) {
    const int sent =
        sendmmsg(fd(), &outbox_.headers[outbox_.begin], outbox_.end - outbox_.begin, 0);
    if (sent > 0) {
      outbox_.begin += sent;
    } else if (errno == EAGAIN) {
      return;
    } else {
      send_failures_.Add();
      ++outbox_.begin;
    }
  }
  outbox_.begin = outbox_.end = 0;
}

uint64_t UdpSocket::kernel_drops() const {
  std::array<uint32_t, SK_MEMINFO_VARS> info{};
  socklen_t size = sizeof(info);
  getsockopt(fd(), SOL_SOCKET, SO_MEMINFO, info.data(), &size);
  return info[SK_MEMINFO_DROPS];
}

}  // namespace rdmad::soft

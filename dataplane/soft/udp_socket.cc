#include "dataplane/soft/udp_socket.h"

#include <netinet/udp.h>

#include <cstring>

#include "absl/strings/str_format.h"
#include "dataplane/base/interfaces.h"
#include "dataplane/base/sockets.h"
#include "dataplane/base/status.h"
#include "dataplane/soft/icrc.h"

namespace rdmad::soft {
namespace {

// The options that the two families have under different names.
struct IpOptions {
  int level;
  int traffic_class;
  int hop_limit;
  int default_hop_limit;
  int mtu;
  int mtu_discovery;
};
constexpr IpOptions kIpv4Options{IPPROTO_IP, IP_TOS, IP_TTL, IP_TTL, IP_MTU, IP_MTU_DISCOVER};
constexpr IpOptions kIpv6Options{IPPROTO_IPV6,      IPV6_TCLASS, IPV6_HOPLIMIT,
                                 IPV6_UNICAST_HOPS, IPV6_MTU,    IPV6_MTU_DISCOVER};
static_assert(IP_PMTUDISC_DO == IPV6_PMTUDISC_DO);

const IpOptions& OptionsFor(const SocketAddress& address) {
  return address.is_ipv4() ? kIpv4Options : kIpv6Options;
}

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

void PutControl(cmsghdr* control, int level, int type, int value) {
  control->cmsg_len = CMSG_LEN(sizeof(value));
  control->cmsg_level = level;
  control->cmsg_type = type;
  std::memcpy(CMSG_DATA(control), &value, sizeof(value));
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
      getsockopt(probe.get(), OptionsFor(to).level, OptionsFor(to).mtu, &mtu, &size) != 0) {
    const int error = errno;
    return SystemError(
        // The kernel says EINVAL when a loopback source would leave the host.
        error == EINVAL ? ENETUNREACH : error,
        absl::StrFormat("no route from %s to %s", from.host().ToIpString(), to.host().ToIpString()),
        "check the remote GID, or create the endpoint on an address that reaches it");
  }
  return mtu;
}

UdpSocket::Batch::Batch() {
  for (size_t i = 0; i < kCapacity; ++i) {
    vectors[i] = {.iov_base = buffers[i].bytes.data(), .iov_len = buffers[i].bytes.size()};
    headers[i].msg_hdr = {.msg_name = &peers[i],
                          .msg_namelen = sizeof(peers[i]),
                          .msg_iov = &vectors[i],
                          .msg_iovlen = 1};
  }
}

absl::StatusOr<std::unique_ptr<UdpSocket>> UdpSocket::Bind(const SocketAddress& address,
                                                           int buffer_bytes) {
  RDMAD_ASSIGN_OR_RETURN(UniqueFd fd, OpenBound(address));
  const IpOptions& ip = OptionsFor(address);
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

std::span<std::byte> UdpSocket::Queue(const Packet& packet, const SocketAddress& to,
                                      const Marking& marking) {
  const size_t i = outbox_.end++;
  const std::span<std::byte> datagram =
      Encode(packet, std::span(outbox_.buffers[i].bytes).first<kLargestDatagram>());
  WriteIcrc(address_, to, datagram);
  outbox_.peers[i] = to;
  outbox_.vectors[i].iov_len = datagram.size();

  msghdr& header = outbox_.headers[i].msg_hdr;
  header.msg_controllen = 0;
  if (marking.traffic_class != 0 || marking.hop_limit != Marking::kDefaultHopLimit) {
    header.msg_control = controls_[i].bytes.data();
    header.msg_controllen = controls_[i].bytes.size();
    const IpOptions& ip = OptionsFor(to);
    cmsghdr* first = CMSG_FIRSTHDR(&header);
    PutControl(first, ip.level, ip.traffic_class, marking.traffic_class);
    PutControl(CMSG_NXTHDR(&header, first), ip.level, ip.hop_limit, marking.hop_limit);
  }
  return datagram;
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

uint64_t UdpSocket::kernel_drops() const { return KernelDrops(fd_); }

}  // namespace rdmad::soft

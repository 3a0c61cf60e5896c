#include "server/connections/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "base/socket_address.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace rdmad {
namespace {

constexpr std::string_view kCannotTell = "the kernel does not say whose socket this is";

void CopyHost(const SocketAddress& address, void* to) {
  if (address.is_ipv4()) {
    std::memcpy(to, &address.ipv4.sin_addr, sizeof(in_addr));
  } else {
    std::memcpy(to, &address.ipv6.sin6_addr, sizeof(in6_addr));
  }
}

absl::StatusOr<inet_diag_msg> DescribeSocket(const SocketAddress& from, const SocketAddress& to) {
  struct {
    nlmsghdr header{.nlmsg_len = NLMSG_LENGTH(sizeof(inet_diag_req_v2)),
                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                    .nlmsg_flags = NLM_F_REQUEST};
    inet_diag_req_v2 body{.sdiag_protocol = IPPROTO_TCP, .idiag_states = ~0U};
  } request;
  request.body.sdiag_family = from.generic.sa_family;
  request.body.id = {.idiag_sport = htons(from.port()),
                     .idiag_dport = htons(to.port()),
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  CopyHost(from, request.body.id.idiag_src);
  CopyHost(to, request.body.id.idiag_dst);

  struct {
    nlmsghdr header;
    union {
      inet_diag_msg body;
      nlmsgerr refusal;
    };
  } reply{};
  // The kernel has answered by the time that send returns.
  const UniqueFd fd(
      socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  sockaddr_nl sender{};
  socklen_t size = sizeof(sender);
  if (!fd.valid() || send(fd.get(), &request, sizeof(request), 0) < 0 ||
      recvfrom(fd.get(), &reply, sizeof(reply), 0, reinterpret_cast<sockaddr*>(&sender), &size) <
          0) {
    return SystemError(errno, kCannotTell);
  }
  if (sender.nl_pid != 0) return SystemError(EPROTO, kCannotTell);
  if (reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY) return reply.body;
  return SystemError(-reply.refusal.error, kCannotTell);
}

}  // namespace

absl::StatusOr<uid_t> UnixPeerOwner(int connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) return peer.uid;
  return SystemError(errno, kCannotTell);
}

absl::StatusOr<uid_t> TcpPeerOwner(int connection) {
  SocketAddress own;
  SocketAddress peer;
  socklen_t own_size = sizeof(own);
  socklen_t peer_size = sizeof(peer);
  if (getsockname(connection, &own.generic, &own_size) != 0 ||
      getpeername(connection, &peer.generic, &peer_size) != 0) {
    return SystemError(errno, kCannotTell);
  }
  RDMAD_ASSIGN_OR_RETURN(const inet_diag_msg found, DescribeSocket(peer, own));
  // A socket that has been closed shows as root's, and without a match the kernel describes a
  // listener on that port.
  if (found.idiag_state == TCP_ESTABLISHED && found.idiag_inode != 0) return found.idiag_uid;
  return SystemError(ENOTCONN, kCannotTell);
}

}  // namespace rdmad

#include "dataplane/soft/socket_address.h"

#include <algorithm>

namespace rdmad::soft {

SocketAddress::SocketAddress(const Gid& host, uint16_t port, uint32_t interface) : ipv6{} {
  if (host.IsIpv4()) {
    ipv4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {host.ipv4()}};
    return;
  }
  ipv6 = {.sin6_family = AF_INET6,
          .sin6_port = htons(port),
          .sin6_scope_id = host.IsLinkLocal() ? interface : 0};
  std::ranges::copy(host.bytes, ipv6.sin6_addr.s6_addr);
}

Gid SocketAddress::host() const {
  if (is_ipv4()) return Gid::FromIpv4(ipv4.sin_addr.s_addr);
  Gid gid;
  std::ranges::copy(ipv6.sin6_addr.s6_addr, gid.bytes.begin());
  return gid;
}

}  // namespace rdmad::soft

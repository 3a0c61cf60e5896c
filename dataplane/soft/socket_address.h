#pragma once

#include <netinet/in.h>

#include <cstdint>

#include "dataplane/base/gid.h"

namespace rdmad::soft {

// An IPv4 or IPv6 address with a UDP port, in the form that the kernel reads and writes.
union SocketAddress {
  SocketAddress() : ipv6{} {}
  // A link-local address needs the index of its interface.
  SocketAddress(const Gid& host, uint16_t port, uint32_t interface = 0);

  bool is_ipv4() const { return ipv4.sin_family == AF_INET; }
  socklen_t size() const { return is_ipv4() ? sizeof(ipv4) : sizeof(ipv6); }
  uint16_t port() const { return ntohs(ipv4.sin_port); }
  uint32_t interface() const { return is_ipv4() ? 0 : ipv6.sin6_scope_id; }
  Gid host() const;

  // `other` is of the same family.
  bool IsSameHost(const SocketAddress& other) const {
    return is_ipv4() ? ipv4.sin_addr.s_addr == other.ipv4.sin_addr.s_addr
                     : IN6_ARE_ADDR_EQUAL(&ipv6.sin6_addr, &other.ipv6.sin6_addr);
  }

  // The family and the port lie alike in both.
  sockaddr_in ipv4;
  sockaddr_in6 ipv6;
  sockaddr generic;
};

}  // namespace rdmad::soft

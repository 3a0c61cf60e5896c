#pragma once

#include <netinet/in.h>

#include <cstdint>

#include "base/gid.h"

namespace rdmad {

// An IPv4 or IPv6 address with a port, in the form that the kernel reads and writes.
union SocketAddress {
  SocketAddress() : ipv6{} {}
  // A link-local address needs the index of its interface.
  SocketAddress(const Gid& host, uint16_t port, uint32_t interface = 0);
  // `address` is an IPv4 or IPv6 one.
  explicit SocketAddress(const sockaddr& address);

  // "192.0.2.1:7471" or "[2001:db8::1]:7471". The address may be 0.0.0.0 or [::].
  static absl::StatusOr<SocketAddress> Parse(std::string_view text);
  std::string ToString() const;

  bool is_any() const { return is_ipv4() ? ipv4.sin_addr.s_addr == INADDR_ANY : host().IsZero(); }
  bool is_loopback() const;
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

}  // namespace rdmad

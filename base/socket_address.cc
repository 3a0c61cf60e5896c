#include "base/socket_address.h"

#include <arpa/inet.h>

#include <cstring>

#include "absl/strings/str_format.h"
#include "base/copy.h"
#include "base/text.h"

namespace rdmad {

SocketAddress::SocketAddress(const Gid& host, uint16_t port, uint32_t interface) : ipv6{} {
  if (host.IsIpv4()) {
    ipv4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {host.ipv4()}};
    return;
  }
  ipv6 = {.sin6_family = AF_INET6,
          .sin6_port = htons(port),
          .sin6_scope_id = host.IsLinkLocal() ? interface : 0};
  CopyAll(host.bytes, ipv6.sin6_addr.s6_addr);
}

SocketAddress::SocketAddress(const sockaddr& address) : ipv6{} {
  std::memcpy(&ipv6, &address, address.sa_family == AF_INET ? sizeof(ipv4) : sizeof(ipv6));
}

Gid SocketAddress::host() const {
  if (is_ipv4()) return Gid::FromIpv4(ipv4.sin_addr.s_addr);
  Gid gid;
  CopyAll(ipv6.sin6_addr.s6_addr, gid.bytes.begin());
  return gid;
}

absl::StatusOr<SocketAddress> SocketAddress::Parse(std::string_view text) {
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    const std::string host(text.substr(0, colon));
    const absl::StatusOr<uint64_t> port = ParseNumber(text.substr(colon + 1));
    if (port.ok() && *port <= UINT16_MAX && host.find('\0') == std::string::npos) {
      if (in_addr ip{}; inet_pton(AF_INET, host.c_str(), &ip) == 1) {
        return SocketAddress(Gid::FromIpv4(ip.s_addr), *port);
      }
      if (Gid ip;
          host.starts_with('[') && host.ends_with(']') &&
          inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), ip.bytes.data()) == 1) {
        return SocketAddress(ip, *port);
      }
    }
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not IP:PORT; write it like 127.0.0.1:7471 or [::1]:7471", Quote(text)));
}

std::string SocketAddress::ToString() const {
  return is_ipv4() ? absl::StrFormat("%s:%d", host().ToIpString(), port())
                   : absl::StrFormat("[%s]:%d", host().ToIpString(), port());
}

bool SocketAddress::is_loopback() const {
  const Gid ip = host();
  return ip.IsIpv4() ? ntohl(ip.ipv4()) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                     : IN6_IS_ADDR_LOOPBACK(&ipv6.sin6_addr);
}

}  // namespace rdmad

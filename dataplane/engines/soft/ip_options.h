// The socket options that IPv4 and IPv6 have under different names.
#pragma once

#include "base/socket_address.h"

namespace rdmad::soft {

struct IpOptions {
  static const IpOptions& For(const SocketAddress& address);

  int level;
  int traffic_class;
  int hop_limit;
  int default_hop_limit;
  int mtu;
  int mtu_discovery;
};

inline const IpOptions& IpOptions::For(const SocketAddress& address) {
  static constexpr IpOptions kIpv4{IPPROTO_IP, IP_TOS, IP_TTL, IP_TTL, IP_MTU, IP_MTU_DISCOVER};
  static constexpr IpOptions kIpv6{IPPROTO_IPV6,      IPV6_TCLASS, IPV6_HOPLIMIT,
                                   IPV6_UNICAST_HOPS, IPV6_MTU,    IPV6_MTU_DISCOVER};
  static_assert(IP_PMTUDISC_DO == IPV6_PMTUDISC_DO);
  return address.is_ipv4() ? kIpv4 : kIpv6;
}

}  // namespace rdmad::soft

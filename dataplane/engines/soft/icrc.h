// RoCE v2's invariant CRC (ICRC), which also covers the IP and UDP headers that a socket hides.
#pragma once

#include <cstddef>
#include <span>

#include "base/socket_address.h"

namespace rdmad::soft {

// Fills the last four bytes of `datagram`. From an unconnected socket with IP_PMTUDISC_DO, Linux
// sends "don't fragment" and IPv4 ID 0, or in a run of segments 0, 1, 2 and so on.
void WriteIcrc(const SocketAddress& from, const SocketAddress& to, std::span<std::byte> datagram,
               uint16_t ip_id = 0);
// The same where the payload is sent from elsewhere, and `datagram` has a hole for it. Such a
// payload has no padding.
void WriteIcrcAround(const SocketAddress& from, const SocketAddress& to,
                     std::span<std::byte> datagram, std::span<const std::byte> payload,
                     uint16_t ip_id);

// Whether the ICRC is right, on IPv4 for some ID. A socket does not reveal the ID, so its 16 bits
// are solved for, and one random corruption in 65,536 passes. `datagram` must have passed Decode.
// A right `likely_ip_id` only saves time.
bool IcrcMatches(const SocketAddress& from, const SocketAddress& to,
                 std::span<const std::byte> datagram, uint16_t likely_ip_id = 0);

}  // namespace rdmad::soft

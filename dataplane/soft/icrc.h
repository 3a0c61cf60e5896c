// RoCE v2's invariant CRC (ICRC), which also covers the IP and UDP headers that a socket hides.
#pragma once

#include <cstddef>
#include <span>

#include "dataplane/base/socket_address.h"

namespace rdmad::soft {

// Fills the last four bytes of `datagram`. Assumes IPv4 ID 0 and "don't fragment", which is what
// Linux sends from an unconnected socket with IP_PMTUDISC_DO.
void WriteIcrc(const SocketAddress& from, const SocketAddress& to, std::span<std::byte> datagram);

// Whether the ICRC is right, on IPv4 for some ID. A socket does not reveal the ID, so its 16 bits
// are solved for, and one random corruption in 65,536 passes. `datagram` must have passed Decode.
bool IcrcMatches(const SocketAddress& from, const SocketAddress& to,
                 std::span<const std::byte> datagram);

}  // namespace rdmad::soft

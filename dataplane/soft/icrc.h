// RoCE v2's invariant CRC (ICRC), which also covers the IP and UDP headers that a socket hides.
#pragma once

#include <netinet/in.h>

#include <cstddef>
#include <span>

namespace rdmad::soft {

// Fills the last four bytes of `datagram`. Assumes IPv4 ID 0 and "don't fragment", which is what
// Linux sends from an unconnected socket with IP_PMTUDISC_DO.
void WriteIcrc(const sockaddr_in& from, const sockaddr_in& to, std::span<std::byte> datagram);

// Whether the ICRC is right for some IPv4 ID. A socket does not reveal the ID, so its 16 bits are
// solved for, and one random corruption in 65,536 passes. `datagram` must have passed Decode.
bool IcrcMatches(const sockaddr_in& from, const sockaddr_in& to,
                 std::span<const std::byte> datagram);

}  // namespace rdmad::soft

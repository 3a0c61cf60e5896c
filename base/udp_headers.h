// The Ethernet, IP and UDP headers around a datagram.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/mac_address.h"
#include "base/udp_address.h"

namespace rdmad::udp {

// With the two VLAN tags that it may have.
inline constexpr uint32_t kLongestEthernetHeaderBytes = 22;

struct Datagram {
  enum class Verdict {
    kWhole,
    kOtherProtocol,
    // One of the packets that a long datagram was cut into.
    kFragment,
    // The headers tell of more bytes than there are.
    kCutShort,
    kMalformed,
  };

  std::span<const std::byte> payload() const { return udp.subspan(8); }

  // The rest is set only if it is whole.
  Verdict verdict = Verdict::kWhole;
  UdpAddress source;
  UdpAddress destination;
  std::span<const std::byte> ip_header;
  // The header and the payload.
  std::span<const std::byte> udp;
};

// These look at no checksum, and ignore what follows the IP packet.
Datagram ParseEthernet(std::span<const std::byte> frame);
Datagram ParseIp(std::span<const std::byte> packet);

// For a whole one. A UDP checksum of 0 means that the sender has made none.
bool ChecksumsHold(const Datagram& datagram);
bool UdpChecksumHolds(const Datagram& datagram);

// Where Ethernet carries a multicast group.
MacAddress MacOfGroup(const Gid& group);

// Replaces `frame` with an Ethernet frame that carries `payload`.
void BuildFrame(const UdpAddress& source, const UdpAddress& destination,
                std::span<const std::byte> payload, std::vector<std::byte>& frame);

}  // namespace rdmad::udp

#include "base/udp_headers.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include <bit>
#include <cstring>

namespace rdmad::udp {
namespace {

using Bytes = std::span<const std::byte>;
using Verdict = Datagram::Verdict;

constexpr size_t kVlanTagBytes = 4;
constexpr int kMostVlanTags = 2;

// `bytes` are enough for one, and need not be aligned.
template <typename T>
T Load(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

template <typename T>
Bytes BytesOf(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// The Internet checksum comes out alike in either byte order, so words are added as they lie.
uint64_t SumOf(Bytes bytes) {
  uint64_t sum = 0;
  for (; bytes.size() >= 4; bytes = bytes.subspan(4)) sum += Load<uint32_t>(bytes);
  uint32_t last = 0;
  if (!bytes.empty()) std::memcpy(&last, bytes.data(), bytes.size());
  return sum + last;
}

uint16_t ChecksumOf(uint64_t sum) {
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16);
  return ~sum;
}

// An IPv4 address in its IPv6 form has ffff before it, which adds nothing.
uint64_t PseudoHeaderSum(const UdpAddress& source, const UdpAddress& destination,
                         size_t udp_bytes) {
  return SumOf(BytesOf(source.host)) + SumOf(BytesOf(destination.host)) + htons(IPPROTO_UDP) +
         htons(udp_bytes);
}

Datagram ParseUdp(const Gid& from, const Gid& to, Bytes ip_header, Bytes rest) {
  if (rest.size() < sizeof(udphdr)) return {Verdict::kMalformed};
  const auto udp = Load<udphdr>(rest);
  const size_t length = ntohs(udp.len);
  if (length < sizeof(udp) || length > rest.size()) return {Verdict::kMalformed};
  return {.source = {from, ntohs(udp.source)},
          .destination = {to, ntohs(udp.dest)},
          .ip_header = ip_header,
          .udp = rest.first(length)};
}

Datagram ParseIpv4(Bytes packet) {
  if (packet.size() < sizeof(iphdr)) return {Verdict::kCutShort};
  const auto ip = Load<iphdr>(packet);
  if (ip.version != IPVERSION) return {Verdict::kMalformed};
  if (ip.protocol != IPPROTO_UDP) return {Verdict::kOtherProtocol};
  const size_t header_bytes = size_t{ip.ihl} * 4;
  const size_t total_bytes = ntohs(ip.tot_len);
  if (header_bytes < sizeof(ip) || total_bytes < header_bytes) return {Verdict::kMalformed};
  if ((ntohs(ip.frag_off) & (IP_MF | IP_OFFMASK)) != 0) return {Verdict::kFragment};
  if (total_bytes > packet.size()) return {Verdict::kCutShort};
  return ParseUdp(Gid::FromIpv4(ip.saddr), Gid::FromIpv4(ip.daddr), packet.first(header_bytes),
                  packet.first(total_bytes).subspan(header_bytes));
}

Datagram ParseIpv6(Bytes packet) {
  if (packet.size() < sizeof(ip6_hdr)) return {Verdict::kCutShort};
  const auto ip = Load<ip6_hdr>(packet);
  if (ip.ip6_vfc >> 4 != 6) return {Verdict::kMalformed};
  size_t header_bytes = sizeof(ip);
  uint8_t next = ip.ip6_nxt;
  while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
    if (header_bytes + sizeof(ip6_ext) > packet.size()) return {Verdict::kCutShort};
    const auto extension = Load<ip6_ext>(packet.subspan(header_bytes));
    header_bytes += (size_t{extension.ip6e_len} + 1) * 8;
    next = extension.ip6e_nxt;
  }
  if (next == IPPROTO_FRAGMENT) return {Verdict::kFragment};
  if (next != IPPROTO_UDP) return {Verdict::kOtherProtocol};
  const size_t total_bytes = sizeof(ip) + ntohs(ip.ip6_plen);
  if (total_bytes < header_bytes) return {Verdict::kMalformed};
  if (total_bytes > packet.size()) return {Verdict::kCutShort};
  return ParseUdp(std::bit_cast<Gid>(ip.ip6_src), std::bit_cast<Gid>(ip.ip6_dst),
                  packet.first(header_bytes), packet.first(total_bytes).subspan(header_bytes));
}

}  // namespace

Datagram ParseEthernet(Bytes frame) {
  if (frame.size() < sizeof(ether_header)) return {Verdict::kCutShort};
  Bytes tagged = frame.subspan(offsetof(ether_header, ether_type));
  for (int tags = 0; tags <= kMostVlanTags; ++tags, tagged = tagged.subspan(kVlanTagBytes)) {
    if (tagged.size() < kVlanTagBytes) return {Verdict::kCutShort};
    const uint16_t type = ntohs(Load<uint16_t>(tagged));
    if (type == ETH_P_IP) return ParseIpv4(tagged.subspan(sizeof(type)));
    if (type == ETH_P_IPV6) return ParseIpv6(tagged.subspan(sizeof(type)));
    if (type != ETH_P_8021Q && type != ETH_P_8021AD) break;
  }
  return {Verdict::kOtherProtocol};
}

Datagram ParseIp(Bytes packet) {
  if (packet.empty()) return {Verdict::kCutShort};
  return (packet[0] >> 4) == std::byte{6} ? ParseIpv6(packet) : ParseIpv4(packet);
}

bool ChecksumsHold(const Datagram& datagram) {
  const bool is_ipv4 = (datagram.ip_header[0] >> 4) == std::byte{IPVERSION};
  if (is_ipv4 && ChecksumOf(SumOf(datagram.ip_header)) != 0) return false;
  return UdpChecksumHolds(datagram);
}

bool UdpChecksumHolds(const Datagram& datagram) {
  return Load<udphdr>(datagram.udp).check == 0 ||
         ChecksumOf(PseudoHeaderSum(datagram.source, datagram.destination, datagram.udp.size()) +
                    SumOf(datagram.udp)) == 0;
}

MacAddress MacOfGroup(const Gid& group) {
  const auto& ip = group.bytes;
  if (!group.IsIpv4()) return {0x33, 0x33, ip[12], ip[13], ip[14], ip[15]};
  return {0x01, 0x00, 0x5e, static_cast<uint8_t>(ip[13] & 0x7f), ip[14], ip[15]};
}

void BuildFrame(const UdpAddress& source, const UdpAddress& destination, Bytes payload,
                std::vector<std::byte>& frame) {
  frame.clear();
  const auto append = [&](Bytes bytes) { frame.insert(frame.end(), bytes.begin(), bytes.end()); };
  const bool is_ipv4 = destination.host.IsIpv4();
  append(BytesOf(destination.is_group() ? MacOfGroup(destination.host) : MacAddress()));
  append(BytesOf(MacAddress()));
  append(BytesOf(htons(is_ipv4 ? ETH_P_IP : ETH_P_IPV6)));

  const size_t udp_bytes = sizeof(udphdr) + payload.size();
  if (is_ipv4) {
    iphdr ip{};
    ip.version = IPVERSION;
    ip.ihl = sizeof(ip) / 4;
    ip.tot_len = htons(sizeof(ip) + udp_bytes);
    ip.ttl = IPDEFTTL;
    ip.protocol = IPPROTO_UDP;
    ip.saddr = source.host.ipv4();
    ip.daddr = destination.host.ipv4();
    ip.check = ChecksumOf(SumOf(BytesOf(ip)));
    append(BytesOf(ip));
  } else {
    ip6_hdr ip{};
    ip.ip6_vfc = 6 << 4;
    ip.ip6_plen = htons(udp_bytes);
    ip.ip6_nxt = IPPROTO_UDP;
    ip.ip6_hlim = IPDEFTTL;
    ip.ip6_src = std::bit_cast<in6_addr>(source.host);
    ip.ip6_dst = std::bit_cast<in6_addr>(destination.host);
    append(BytesOf(ip));
  }

  udphdr udp{};
  udp.source = htons(source.port);
  udp.dest = htons(destination.port);
  udp.len = htons(udp_bytes);
  // Only IPv6 demands one.
  if (!is_ipv4) {
    udp.check = ChecksumOf(PseudoHeaderSum(source, destination, udp_bytes) + SumOf(BytesOf(udp)) +
                           SumOf(payload));
    if (udp.check == 0) udp.check = UINT16_MAX;
  }
  append(BytesOf(udp));
  append(payload);
}

}  // namespace rdmad::udp

#include "dataplane/engines/soft/icrc.h"

#include <endian.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include <array>
#include <cstring>

#include "base/crc32.h"
#include "dataplane/engines/soft/packet.h"

namespace rdmad::soft {
namespace {

// The headers as the ICRC sees them: whatever a router may change is all ones.
template <typename Ip>
struct MaskedHeaders {
  std::array<uint8_t, 8> local_route_header;
  Ip ip;
  udphdr udp;
  std::array<uint8_t, kBthBytes> bth;
};
using MaskedIpv4 = MaskedHeaders<iphdr>;
using MaskedIpv6 = MaskedHeaders<ip6_hdr>;
static_assert(sizeof(MaskedIpv4) == 8 + kIpv4HeaderBytes + kUdpHeaderBytes + kBthBytes);
static_assert(sizeof(MaskedIpv6) == 8 + kIpv6HeaderBytes + kUdpHeaderBytes + kBthBytes);

constexpr size_t kBthCongestionByte = 4;

void Unmask(iphdr& ip, const SocketAddress& from, const SocketAddress& to, size_t udp_bytes,
            uint16_t id) {
  ip.version = IPVERSION;
  ip.ihl = kIpv4HeaderBytes / 4;
  ip.tot_len = htons(kIpv4HeaderBytes + udp_bytes);
  ip.id = htons(id);
  ip.frag_off = htons(IP_DF);
  ip.protocol = IPPROTO_UDP;
  ip.saddr = from.ipv4.sin_addr.s_addr;
  ip.daddr = to.ipv4.sin_addr.s_addr;
}

void Unmask(ip6_hdr& ip, const SocketAddress& from, const SocketAddress& to, size_t udp_bytes,
            uint16_t /*id*/) {
  // Of the first word only the version counts.
  ip.ip6_flow = htonl(0x6fffffff);
  ip.ip6_plen = htons(udp_bytes);
  ip.ip6_nxt = IPPROTO_UDP;
  ip.ip6_src = from.ipv6.sin6_addr;
  ip.ip6_dst = to.ipv6.sin6_addr;
}

// With so many bytes after the BTH, since each call of the CRC has its cost.
template <typename Headers>
uint32_t CrcOfHeaders(const SocketAddress& from, const SocketAddress& to,
                      std::span<const std::byte> datagram, uint16_t ip_id, size_t more) {
  struct {
    Headers headers;
    std::array<std::byte, kLongestExtensionBytes> extensions;
  } all;
  Headers& headers = all.headers;
  if (more > 0) std::memcpy(all.extensions.data(), &datagram[kBthBytes], kLongestExtensionBytes);
  std::memset(&headers, 0xff, sizeof(headers));
  Unmask(headers.ip, from, to, kUdpHeaderBytes + datagram.size(), ip_id);
  headers.udp.source = htons(from.port());
  headers.udp.dest = htons(to.port());
  headers.udp.len = htons(kUdpHeaderBytes + datagram.size());
  std::memcpy(headers.bth.data(), datagram.data(), kBthBytes);
  headers.bth[kBthCongestionByte] = 0xff;
  return Crc32(std::as_bytes(std::span(&all, 1)).first(sizeof(headers) + more));
}

// `tail` stands for the last bytes before the ICRC, and for all that follow the headers.
uint32_t Compute(const SocketAddress& from, const SocketAddress& to,
                 std::span<const std::byte> datagram, std::span<const std::byte> tail,
                 uint16_t ip_id) {
  const size_t more = datagram.size() - kBthBytes - tail.size() - kIcrcBytes;
  return Crc32(tail, to.is_ipv4() ? CrcOfHeaders<MaskedIpv4>(from, to, datagram, ip_id, more)
                                  : CrcOfHeaders<MaskedIpv6>(from, to, datagram, ip_id, more));
}

std::span<const std::byte> AfterBth(std::span<const std::byte> datagram) {
  return datagram.subspan(kBthBytes, datagram.size() - kBthBytes - kIcrcBytes);
}

// A CRC is linear: an ID other than 0 changes it by that ID times x^n modulo the CRC polynomial,
// where n is the number of bits from the ID to the end. Dividing the mismatch by x^n gives the ID
// back, with nothing in the other 16 bits unless something else differs too.
//
// Polynomials are stored reflected, as the CRC stores them: x^0 is the top bit.
constexpr uint32_t kPolynomial = 0xedb88320;
constexpr uint32_t kOne = 1U << 31;

constexpr uint32_t TimesX(uint32_t a) { return (a >> 1) ^ ((a & 1) * kPolynomial); }
constexpr uint32_t OverX(uint32_t a) {
  return (a & kOne) != 0 ? (a ^ kPolynomial) << 1 | 1 : a << 1;
}

constexpr uint32_t Multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1, b = TimesX(b)) product ^= (a >> 31) * b;
  return product;
}

constexpr size_t kIdOffset = offsetof(MaskedIpv4, ip) + offsetof(iphdr, id);
constexpr size_t kIdToUdpPayloadBytes = offsetof(MaskedIpv4, bth) - kIdOffset;

// x^-n for every whole number of 32-bit words.
constexpr auto kInversePowers = [] {
  std::array<uint32_t, (kIdToUdpPayloadBytes + kLargestLoneWriteDatagram) / 4> powers{};
  uint32_t power = kOne;
  for (uint32_t& entry : powers) {
    entry = power;
    for (int bit = 0; bit < 32; ++bit) power = OverX(power);
  }
  return powers;
}();

}  // namespace

void WriteIcrc(const SocketAddress& from, const SocketAddress& to, std::span<std::byte> datagram,
               uint16_t ip_id) {
  WriteIcrcAround(from, to, datagram, AfterBth(datagram), ip_id);
}

void WriteIcrcAround(const SocketAddress& from, const SocketAddress& to,
                     std::span<std::byte> datagram, std::span<const std::byte> payload,
                     uint16_t ip_id) {
  const uint32_t icrc = htole32(Compute(from, to, datagram, payload, ip_id));
  std::memcpy(datagram.last<kIcrcBytes>().data(), &icrc, kIcrcBytes);
}

bool IcrcMatches(const SocketAddress& from, const SocketAddress& to,
                 std::span<const std::byte> datagram, uint16_t likely_ip_id) {
  uint32_t received = 0;
  std::memcpy(&received, datagram.last<kIcrcBytes>().data(), kIcrcBytes);
  const uint32_t mismatch =
      le32toh(received) ^ Compute(from, to, datagram, AfterBth(datagram), likely_ip_id);
  if (mismatch == 0 || !to.is_ipv4()) return mismatch == 0;
  const size_t bytes = kIdToUdpPayloadBytes + datagram.size() - kIcrcBytes;
  uint32_t id = Multiply(mismatch, kInversePowers[bytes / 4]);
  for (size_t bit = 0; bit < bytes % 4 * 8; ++bit) id = OverX(id);
  return id <= 0xffff;
}

}  // namespace rdmad::soft

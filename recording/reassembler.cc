#include "recording/reassembler.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/copy.h"
#include "base/udp_headers.h"

namespace rdmad::recording {
namespace {

// A datagram waits no longer than this many fragments of others. So it has gone long before its ID
// comes round again, and there are no more than this many of up to 64 KiB.
constexpr uint64_t kPatienceFragments = 1024;

template <typename T>
std::optional<T> HeaderAt(std::span<const std::byte> packet, size_t offset) {
  if (packet.size() < offset + sizeof(T)) return std::nullopt;
  T header;
  std::memcpy(&header, &packet[offset], sizeof(T));
  return header;
}

std::optional<Reassembler::Fragment> Ipv4Fragment(std::span<const std::byte> packet) {
  const std::optional<iphdr> ip = HeaderAt<iphdr>(packet, 0);
  const size_t header_bytes = ip ? size_t{ip->ihl} * 4 : 0;
  if (header_bytes < sizeof(iphdr) || ntohs(ip->tot_len) < header_bytes ||
      ntohs(ip->tot_len) > packet.size()) {
    return std::nullopt;
  }
  return Reassembler::Fragment{.source = Gid::FromIpv4(ip->saddr),
                               .destination = Gid::FromIpv4(ip->daddr),
                               .id = ip->id,
                               .protocol = ip->protocol,
                               .offset = (ntohs(ip->frag_off) & IP_OFFMASK) * 8U,
                               .is_last = (ntohs(ip->frag_off) & IP_MF) == 0,
                               .header = packet.first(sizeof(iphdr)),
                               .bytes = packet.first(ntohs(ip->tot_len)).subspan(header_bytes)};
}

std::optional<Reassembler::Fragment> Ipv6Fragment(std::span<const std::byte> packet) {
  const std::optional<ip6_hdr> ip = HeaderAt<ip6_hdr>(packet, 0);
  if (!ip || sizeof(ip6_hdr) + ntohs(ip->ip6_plen) > packet.size()) return std::nullopt;
  packet = packet.first(sizeof(ip6_hdr) + ntohs(ip->ip6_plen));
  size_t at = sizeof(ip6_hdr);
  for (uint8_t next = ip->ip6_nxt; next != IPPROTO_FRAGMENT;) {
    const std::optional<ip6_ext> extension = HeaderAt<ip6_ext>(packet, at);
    if (!extension) return std::nullopt;
    at += (size_t{extension->ip6e_len} + 1) * 8;
    next = extension->ip6e_nxt;
  }
  const std::optional<ip6_frag> piece = HeaderAt<ip6_frag>(packet, at);
  if (!piece) return std::nullopt;
  return Reassembler::Fragment{.source = std::bit_cast<Gid>(ip->ip6_src),
                               .destination = std::bit_cast<Gid>(ip->ip6_dst),
                               .id = piece->ip6f_ident,
                               .protocol = piece->ip6f_nxt,
                               .offset = ntohs(piece->ip6f_offlg & IP6F_OFF_MASK),
                               .is_last = (piece->ip6f_offlg & IP6F_MORE_FRAG) == 0,
                               .header = packet.first(sizeof(ip6_hdr)),
                               .bytes = packet.subspan(at + sizeof(ip6_frag))};
}

bool IsIpv6(std::span<const std::byte> packet) { return packet[0] >> 4 == std::byte{6}; }

template <typename T, typename Edit>
void EditHeader(std::vector<std::byte>& packet, Edit edit) {
  T header = *HeaderAt<T>(packet, 0);
  edit(header);
  std::memcpy(packet.data(), &header, sizeof(T));
}

// Makes the IP header at its start say that all of `packet` is one datagram.
void MakeWhole(std::vector<std::byte>& packet, uint8_t protocol) {
  if (IsIpv6(packet)) {
    return EditHeader<ip6_hdr>(packet, [&](ip6_hdr& ip) {
      ip.ip6_nxt = protocol;
      ip.ip6_plen = htons(packet.size() - sizeof(ip));
    });
  }
  EditHeader<iphdr>(packet, [&](iphdr& ip) {
    ip.ihl = sizeof(ip) / 4;
    ip.frag_off = 0;
    ip.tot_len = htons(packet.size());
  });
}

}  // namespace

std::optional<Reassembler::Fragment> Reassembler::Fragment::Of(std::span<const std::byte> packet) {
  if (packet.empty()) return std::nullopt;
  const std::optional<Fragment> fragment =
      IsIpv6(packet) ? Ipv6Fragment(packet) : Ipv4Fragment(packet);
  const size_t room = IP_MAXPACKET - (IsIpv6(packet) ? 0 : sizeof(iphdr));
  if (!fragment || fragment->bytes.empty() || fragment->offset + fragment->bytes.size() > room)
    return std::nullopt;
  return fragment;
}

std::vector<std::byte> Reassembler::Fragment::AsPacket() const {
  std::vector<std::byte> packet(header.begin(), header.end());
  packet.insert(packet.end(), bytes.begin(), bytes.end());
  MakeWhole(packet, protocol);
  return packet;
}

bool Reassembler::Partial::Takes(const Fragment& fragment) const {
  const size_t end = fragment.offset + fragment.bytes.size();
  if (is_joined && fragment.offset != latest) return false;
  if (has_last ? end > bytes.size() : fragment.is_last && end < bytes.size()) return false;
  const auto after = pieces.lower_bound(end);
  if (after == pieces.begin() || std::prev(after)->second <= fragment.offset) return true;
  // A mirror port may show a packet twice.
  return *std::prev(after) == std::pair<const uint32_t, uint32_t>(fragment.offset, end) &&
         std::ranges::equal(fragment.bytes,
                            std::span(bytes).subspan(fragment.offset, fragment.bytes.size()));
}

void Reassembler::Partial::Put(const Fragment& fragment) {
  const size_t end = fragment.offset + fragment.bytes.size();
  if (!pieces.empty()) (fragment.offset > latest ? descends : ascends) = false;
  latest = fragment.offset;
  pieces.emplace(fragment.offset, end);
  bytes.reserve(IP_MAXPACKET);
  bytes.resize(std::max(bytes.size(), end));
  CopyAll(fragment.bytes, &bytes[fragment.offset]);
  filled += fragment.bytes.size();
  has_last |= fragment.is_last;
}

bool Reassembler::Partial::IsOneDatagram(std::span<const std::byte> packet) const {
  const udp::Datagram datagram = udp::ParseIp(packet);
  if (datagram.verdict == udp::Datagram::Verdict::kOtherProtocol) return true;
  if (datagram.verdict != udp::Datagram::Verdict::kWhole) return false;
  const auto udp =
      HeaderAt<udphdr>(packet, datagram.payload().data() - packet.data() - sizeof(udphdr));
  if (udp->check != 0) return udp::UdpChecksumHolds(datagram);
  // Some FPGAs give every datagram one ID and no checksum. Then only the order tells them apart,
  // and two pieces that descend may be the end of one and the start of the next.
  return ascends || (descends && pieces.size() > 2);
}

void Reassembler::Abandon(Place place) {
  abandoned_ += place->is_missed();
  places_.erase(place->key);
  partials_.erase(place);
}

std::optional<std::span<const std::byte>> Reassembler::Add(uint32_t interface,
                                                           const Fragment& fragment,
                                                           bool is_wanted) {
  ++fragment_count_;
  while (!partials_.empty() && fragment_count_ - partials_.front().touched >= kPatienceFragments) {
    Abandon(partials_.begin());
  }
  const Key key(interface, fragment.source, fragment.destination, fragment.id);
  if (const auto known = places_.find(key);
      known != places_.end() && !known->second->Takes(fragment)) {
    Abandon(known->second);
  }
  if (!places_.contains(key)) places_[key] = partials_.insert(partials_.end(), {key});
  const auto place = places_[key];
  partials_.splice(partials_.end(), partials_, place);
  Partial& partial = *place;
  partial.touched = fragment_count_;

  if (partial.pieces.contains(fragment.offset)) return std::nullopt;
  partial.Put(fragment);
  if (fragment.offset == 0) partial.is_wanted = is_wanted;
  if (!partial.has_last || partial.filled < partial.bytes.size()) return std::nullopt;

  Fragment whole = fragment;
  whole.bytes = partial.bytes;
  joined_ = whole.AsPacket();
  partial.is_joined = partial.IsOneDatagram(joined_);
  if (partial.is_joined) {
    if (partial.is_wanted) return joined_;
  } else {
    misjoined_ += partial.is_wanted;
    // This one may be the start of the next. Were it dropped, every later one would be mixed too.
    partial = {
        .key = key, .touched = fragment_count_, .is_wanted = fragment.offset == 0 && is_wanted};
    partial.Put(fragment);
  }
  return std::nullopt;
}

uint64_t Reassembler::incomplete_count() const {
  return abandoned_ + std::ranges::count_if(partials_, &Partial::is_missed);
}

}  // namespace rdmad::recording

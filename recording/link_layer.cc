#include "recording/link_layer.h"

#include <net/ethernet.h>
#include <pcap/dlt.h>
#include <pcap/sll.h>

#include <algorithm>
#include <optional>

#include "base/copy.h"

namespace rdmad::recording {
namespace {

constexpr uint16_t kOpenBsdLoopbackLink = 108;
constexpr size_t kTagBytes = 4;

std::span<const std::byte> After(std::span<const std::byte> frame, size_t bytes) {
  return frame.subspan(std::min(bytes, frame.size()));
}

struct TypedHeader {
  size_t type_at = 0;
  size_t bytes = 0;
};

// Nothing for a link whose header has no EtherType.
std::optional<TypedHeader> TypedHeaderOf(uint16_t link_type) {
  switch (link_type) {
    case kEthernetLink:
      return {{offsetof(ether_header, ether_type), sizeof(ether_header)}};
    case kLinuxAnyLink:
      return {{offsetof(sll_header, sll_protocol), SLL_HDR_LEN}};
    case kLinuxAny2Link:
      return {{offsetof(sll2_header, sll2_protocol), SLL2_HDR_LEN}};
    default:
      return std::nullopt;
  }
}

// Each VLAN tag ends in the EtherType of what follows it.
LinkPayload ByEtherType(std::span<const std::byte> frame, size_t type_at, size_t rest_at) {
  for (bool is_tagged = false;; is_tagged = true, type_at = rest_at + 2, rest_at += kTagBytes) {
    if (frame.size() < rest_at) return {};
    const int type =
        std::to_integer<int>(frame[type_at]) << 8 | std::to_integer<int>(frame[type_at + 1]);
    if (type == ETH_P_IP || type == ETH_P_IPV6)
      return {.ip = frame.subspan(rest_at), .is_tagged = is_tagged};
    if (type != ETH_P_8021Q && type != ETH_P_8021AD && type != ETH_P_QINQ1) {
      return {.kind = LinkPayload::Kind::kOtherProtocol, .is_tagged = is_tagged};
    }
  }
}

}  // namespace

LinkPayload PayloadOfLink(uint16_t link_type, std::span<const std::byte> frame) {
  if (const auto header = TypedHeaderOf(link_type))
    return ByEtherType(frame, header->type_at, header->bytes);
  switch (link_type) {
    case DLT_NULL:
    case kOpenBsdLoopbackLink:
      return {.ip = After(frame, sizeof(uint32_t))};
    case kRawIpLink:
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return {.ip = frame};
    default:
      return {.kind = LinkPayload::Kind::kUnknownLink};
  }
}

std::vector<std::byte> HeaderOfLink(uint16_t link_type, std::span<const std::byte> frame,
                                    bool with_tags) {
  const LinkPayload link = PayloadOfLink(link_type, frame);
  const auto whole = frame.first(frame.size() - link.ip.size());
  std::vector<std::byte> header(whole.begin(), whole.end());
  if (const auto plain = TypedHeaderOf(link_type); plain && link.is_tagged && !with_tags) {
    CopyAll(whole.last(sizeof(uint16_t)), &header[plain->type_at]);
    header.resize(plain->bytes);
  }
  return header;
}

}  // namespace rdmad::recording

// What stands before the IP packet in a capture.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rdmad::recording {

// Files number these alike on every system, which libpcap's DLT_ names do not.
inline constexpr uint16_t kEthernetLink = 1;
inline constexpr uint16_t kRawIpLink = 101;
inline constexpr uint16_t kLinuxAnyLink = 113;
inline constexpr uint16_t kLinuxAny2Link = 276;

struct LinkPayload {
  enum class Kind { kIp, kOtherProtocol, kUnknownLink };

  Kind kind = Kind::kIp;
  // Empty if the frame is cut short before it.
  std::span<const std::byte> ip;
  bool is_tagged = false;
};

LinkPayload PayloadOfLink(uint16_t link_type, std::span<const std::byte> frame);

// What stands before the IP packet of a frame that has one, with or without its VLAN tags.
std::vector<std::byte> HeaderOfLink(uint16_t link_type, std::span<const std::byte> frame,
                                    bool with_tags);

}  // namespace rdmad::recording

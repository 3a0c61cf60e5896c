#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace rdmad {

// An RDMA port's 128-bit address, in wire order. On RoCE v2 it is the port's IPv6 address, or its
// IPv4 address mapped into ::ffff:0:0/96.
struct Gid {
  // Takes an IPv4 or IPv6 address, 32 hex digits, or 16 colon-separated bytes. Refuses all zeros,
  // which marks an unused table entry.
  static absl::StatusOr<Gid> Parse(std::string_view text);

  // `address` is in network byte order, as in `in_addr`.
  static Gid FromIpv4(uint32_t address);

  bool IsZero() const;
  bool IsIpv4() const;
  bool IsLinkLocal() const;
  bool IsMulticastOrBroadcast() const;
  // In network byte order. Meaningful only if IsIpv4().
  uint32_t ipv4() const;

  // "::ffff:192.0.2.1", as ibv_devinfo prints it.
  std::string ToString() const;
  // "192.0.2.1", as people write an IP address.
  std::string ToIpString() const;
  // 32 hex digits.
  std::string ToHex() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for a null pointer.
  auto operator<=>(const Gid&) const = default;

  std::array<uint8_t, 16> bytes{};
};

}  // namespace rdmad

#pragma once

#include <cstdint>
#include <string>

#include "base/gid.h"
#include "ring/frame.h"

namespace rdmad {

// One end of a datagram.
struct UdpAddress {
  static UdpAddress Of(const DatagramSource& source) { return {{source.address}, source.port}; }
  DatagramSource AsSource() const { return {host.bytes, port}; }

  // "192.0.2.1:7148" or "[2001:db8::1]:7148".
  std::string ToString() const;
  bool is_group() const {
    return host.IsIpv4() ? host.bytes[12] >> 4 == 0xe : host.bytes[0] == 0xff;
  }
  // 0.0.0.0 or [::].
  bool is_any() const;
  bool operator==(const UdpAddress&) const = default;

  Gid host;
  uint16_t port = 0;
};

}  // namespace rdmad

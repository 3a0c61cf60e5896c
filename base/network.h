#pragma once

#include <string>
#include <string_view>

#include "base/gid.h"

namespace rdmad {

// The IP addresses that share a prefix.
class Network {
 public:
  // `prefix_bits` counts within the address's own family.
  Network(const Gid& address, uint32_t prefix_bits);

  // "192.0.2.0/24" or "2001:db8::/64". An address alone stands for itself.
  static absl::StatusOr<Network> Parse(std::string_view text);
  std::string ToString() const;

  bool Contains(const Gid& address) const {
    return address.IsIpv4() == first_.IsIpv4() && Network(address, prefix_bits_) == *this;
  }
  bool operator==(const Network&) const = default;

 private:
  Gid first_;
  uint32_t prefix_bits_;
};

}  // namespace rdmad

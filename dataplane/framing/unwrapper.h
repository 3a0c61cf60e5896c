#pragma once

#include <optional>
#include <vector>

#include "base/counter.h"
#include "base/destination.h"
#include "base/drops.h"
#include "base/udp_headers.h"

namespace rdmad {

// Finds the datagram in what a raw-packet queue pair has received, and which destination it is for.
// For the worker alone, but for drops().
class Unwrapper {
 public:
  struct Unwrapped {
    // If this is set, the rest is not.
    std::optional<Drop> drop;
    std::span<const std::byte> payload;
    UdpAddress source;
    uint8_t channel = 0;
  };

  explicit Unwrapper(std::span<const Destination> destinations);

  // `buffer` is the receive's, and its completion has given the other two.
  Unwrapped Unwrap(std::span<const std::byte> buffer, uint32_t length, bool checksums_hold);
  DropCounts drops() const;

 private:
  struct Route {
    uint64_t key = 0;
    std::optional<Gid> source;
    uint8_t channel = 0;
  };

  const Route* FindRoute(const udp::Datagram& datagram) const;

  // By key.
  std::vector<Route> routes_;
  Counter malformed_;
  Counter fragment_;
  Counter bad_checksum_;
  Counter wrong_destination_;
};

}  // namespace rdmad

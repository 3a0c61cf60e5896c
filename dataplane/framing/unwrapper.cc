#include "dataplane/framing/unwrapper.h"

#include <algorithm>

#include "dataplane/engines/work.h"

namespace rdmad {
namespace {

uint64_t RouteKey(const UdpAddress& ipv4) { return uint64_t{ipv4.host.ipv4()} << 16 | ipv4.port; }

Unwrapper::Unwrapped Dropped(Drop drop, Counter& counter) {
  counter.Add();
  return {.drop = drop};
}

}  // namespace

Unwrapper::Unwrapper(std::span<const Destination> destinations) {
  for (size_t i = 0; i < destinations.size(); ++i) {
    routes_.push_back(
        {RouteKey(destinations[i].address), destinations[i].source, static_cast<uint8_t>(i)});
  }
  std::ranges::sort(routes_, {}, &Route::key);
}

Unwrapper::Unwrapped Unwrapper::Unwrap(std::span<const std::byte> buffer, uint32_t length,
                                       bool checksums_hold) {
  using Verdict = udp::Datagram::Verdict;
  if (length > buffer.size() - kEthernetLeadBytes) return Dropped(Drop::kMalformed, malformed_);
  const udp::Datagram datagram = udp::ParseEthernet(buffer.subspan(kEthernetLeadBytes, length));
  if (datagram.verdict == Verdict::kFragment) return Dropped(Drop::kFragment, fragment_);
  if (datagram.verdict != Verdict::kWhole) return Dropped(Drop::kMalformed, malformed_);
  // A device that does not vouch for them may just not have looked.
  if (!checksums_hold && !udp::ChecksumsHold(datagram)) {
    return Dropped(Drop::kBadChecksum, bad_checksum_);
  }
  const Route* const route = FindRoute(datagram);
  if (route == nullptr) return Dropped(Drop::kWrongDestination, wrong_destination_);
  return {.payload = datagram.payload(), .source = datagram.source, .channel = route->channel};
}

const Unwrapper::Route* Unwrapper::FindRoute(const udp::Datagram& datagram) const {
  if (!datagram.destination.host.IsIpv4()) return nullptr;
  const uint64_t key = RouteKey(datagram.destination);
  for (auto route = std::ranges::lower_bound(routes_, key, {}, &Route::key);
       route != routes_.end() && route->key == key; ++route) {
    if (!route->source || route->source == datagram.source.host) return &*route;
  }
  return nullptr;
}

DropCounts Unwrapper::drops() const {
  return {{Drop::kMalformed, malformed_.value()},
          {Drop::kFragment, fragment_.value()},
          {Drop::kBadChecksum, bad_checksum_.value()},
          {Drop::kWrongDestination, wrong_destination_.value()}};
}

}  // namespace rdmad

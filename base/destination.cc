#include "base/destination.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_format.h"
#include "base/host.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "base/text.h"
#include "ring/frame.h"

namespace rdmad {
namespace {

absl::Status BadDestination(std::string_view text, std::string_view why) {
  return absl::InvalidArgumentError(absl::StrFormat("destination %s %s", Quote(text), why));
}

// Takes "+N" out of `rest`, and returns N.
absl::StatusOr<uint64_t> TakeRun(std::string_view text, std::string& rest) {
  const size_t plus = rest.find('+');
  if (plus == std::string::npos) return 0;
  const size_t colon = std::min(rest.find(':', plus), rest.size());
  const absl::StatusOr<uint64_t> more = ParseNumber(rest.substr(plus + 1, colon - plus - 1));
  if (!more.ok() || *more >= Frame::kChannelCount) {
    return BadDestination(
        text, absl::StrFormat("needs a number from 0 to %d between \"+\" and the port, like "
                              "239.1.1.0+7:7148 for 8 groups",
                              Frame::kChannelCount - 1));
  }
  rest.erase(plus, colon - plus);
  return *more;
}

absl::StatusOr<Gid> ParseSender(std::string_view text, std::string_view sender,
                                const UdpAddress& group) {
  if (!group.is_group()) {
    return BadDestination(text, "has a source, which only a multicast group can; leave it out");
  }
  if (sender.starts_with('[') && sender.ends_with(']')) {
    sender = sender.substr(1, sender.size() - 2);
  }
  absl::StatusOr<Gid> source = Gid::Parse(sender);
  if (source.ok() && !source->IsMulticastOrBroadcast() && source->IsIpv4() == group.host.IsIpv4()) {
    return source;
  }
  return BadDestination(text,
                        "needs a sender's own address, of the group's IP version, before \"@\"");
}

// Takes the ports off the end of `rest`, and returns the first and the last.
std::optional<std::pair<uint16_t, uint16_t>> TakePorts(std::string& rest) {
  const size_t colon = rest.rfind(':');
  const std::string ports = rest.substr(colon + 1);
  const size_t dash = ports.find('-');
  const absl::StatusOr<uint64_t> first = ParseNumber(ports.substr(0, dash));
  const absl::StatusOr<uint64_t> last = ParseNumber(ports.substr(dash + 1));
  if (!first.ok() || !last.ok() || std::max(*first, *last) > UINT16_MAX) return std::nullopt;
  rest.erase(colon == std::string::npos ? 0 : colon);
  return std::pair(*first, *last);
}

std::optional<Destination> ParseHostPart(std::string host) {
  if (IsHostName(host)) return Destination{.name = host};
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host.pop_back();
  std::string zone = TakeZone(host);
  if (host.empty()) host = "0.0.0.0";
  const auto address = SocketAddress::Parse(host + (is_bracketed ? "]:0" : ":0"));
  if (!address.ok()) return std::nullopt;
  return Destination{.address = {address->host()}, .zone = std::move(zone)};
}

bool Overlap(const Destination& a, const Destination& b) {
  if (!a.name.empty() || !b.name.empty()) return a == b && a.address.port != 0;
  if (a.zone != b.zone && !a.zone.empty() && !b.zone.empty()) return false;
  if (a.address.port != b.address.port || a.address.port == 0 ||
      a.address.host.IsIpv4() != b.address.host.IsIpv4()) {
    return false;
  }
  if (a.address.is_any() || b.address.is_any()) return true;
  return a.address.host == b.address.host && (!a.source || !b.source || a.source == b.source);
}

}  // namespace

absl::StatusOr<std::vector<Destination>> Destination::Parse(std::string_view text) {
  const std::string_view whole = Trim(text);
  const size_t at = whole.find('@');
  std::string rest(at == std::string_view::npos ? whole : whole.substr(at + 1));
  RDMAD_ASSIGN_OR_RETURN(const uint64_t more, TakeRun(text, rest));
  const auto ports = TakePorts(rest);
  std::optional<Destination> parsed = ports ? ParseHostPart(rest) : std::nullopt;
  if (!parsed) {
    return BadDestination(text,
                          "is not IP:PORT; write it like 127.0.0.1:7148, [::1]:7148, :7148, "
                          "eth0:7148-7151, 239.1.1.0+7:7148 or 192.0.2.9@232.1.1.1:7148");
  }
  const auto [first_port, last_port] = *ports;
  if (first_port > last_port || (first_port == 0 && last_port != 0) ||
      (last_port - first_port + 1) * (more + 1) > Frame::kChannelCount) {
    return BadDestination(
        text, absl::StrFormat("needs its ports in rising order, from 1, for at most %d channels",
                              Frame::kChannelCount));
  }
  Destination& first = *parsed;
  first.address.port = first_port;
  if (!first.zone.empty() && !first.address.is_group() && !first.address.host.IsLinkLocal()) {
    return BadDestination(
        text, "has an interface, which only a group or a link-local address can; leave it out");
  }
  const UdpAddress& to = first.address;
  if (!to.is_group() && to.host.IsMulticastOrBroadcast()) {
    return BadDestination(text, "is a broadcast address; give 0.0.0.0 to take those too");
  }
  if (to.is_group() && to.port == 0) {
    return BadDestination(text, "has port 0; give the port that the group is sent to");
  }
  if (at != std::string_view::npos) {
    RDMAD_ASSIGN_OR_RETURN(first.source, ParseSender(text, whole.substr(0, at), to));
  }
  std::vector<Destination> all;
  for (uint32_t i = 0; i <= more; ++i) {
    Destination next = first;
    if (i > 0) next.address.host = Gid::FromIpv4(htonl(ntohl(to.host.ipv4()) + i));
    if (i > 0 && (!to.is_group() || !to.host.IsIpv4() || !next.address.is_group())) {
      return BadDestination(text, "is a run, so all of it must be groups in 224.0.0.0/4");
    }
    for (uint32_t port = first_port; port <= last_port; ++port) {
      next.address.port = port;
      all.push_back(next);
    }
  }
  return all;
}

std::string Destination::ToString() const {
  if (!name.empty()) return absl::StrFormat("%s:%d", name, address.port);
  std::string to = address.ToString();
  if (!zone.empty()) to.insert(to.rfind(address.host.IsIpv4() ? ':' : ']'), "%" + zone);
  return (source ? source->ToIpString() + "@" : "") + to;
}

absl::Status CheckDestinations(std::span<const Destination> destinations) {
  if (destinations.empty()) {
    return absl::InvalidArgumentError(
        "a UDP endpoint needs a destination to receive at; give one, like "
        "--destination=127.0.0.1:7148");
  }
  if (destinations.size() > Frame::kChannelCount) {
    return absl::InvalidArgumentError(
        absl::StrFormat("there are %d destinations; give a UDP endpoint at most %d",
                        destinations.size(), Frame::kChannelCount));
  }
  // Whatever takes in others, like 0.0.0.0 or a group without a source, sorts just before them.
  std::vector<size_t> order(destinations.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t channel) {
    const UdpAddress& to = destinations[channel].address;
    return std::tuple(to.port, to.host.IsIpv4(), to.host, destinations[channel].zone,
                      destinations[channel].source);
  });
  for (size_t i = 1; i < order.size(); ++i) {
    const auto [earlier, later] = std::minmax(order[i - 1], order[i]);
    if (!Overlap(destinations[earlier], destinations[later])) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "destinations %s (channel %d) and %s (channel %d) overlap, and a datagram has only one "
        "channel; leave one out, or shorten its run",
        destinations[earlier].ToString(), earlier, destinations[later].ToString(), later));
  }
  return absl::OkStatus();
}

}  // namespace rdmad

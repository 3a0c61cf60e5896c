#include "net/names.h"

#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "net/interfaces.h"

namespace rdmad {
namespace {

absl::StatusOr<std::vector<Gid>> LookUpHost(const std::string& name, const char* kinds) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &first)) {
    return NotYet(absl::InvalidArgumentError(
        absl::StrFormat("%s is not an IP address, nor the name of %s (%s); check its spelling",
                        Quote(name), kinds, gai_strerror(error))));
  }
  std::set<Gid> found;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    found.insert(SocketAddress(*one->ai_addr).host());
  }
  freeaddrinfo(first);
  return std::vector(found.begin(), found.end());
}

// `found` is not empty.
absl::StatusOr<Gid> PickAddress(const std::string& name, std::vector<Gid> found, bool prefers_ipv6,
                                bool any_will_do) {
  const auto rank = [&](const Gid& address) {
    return std::pair(address.IsIpv4() == prefers_ipv6, address.IsLinkLocal());
  };
  const auto best = rank(*std::ranges::min_element(found, {}, rank));
  std::erase_if(found, [&](const Gid& address) { return rank(address) != best; });
  if (found.size() == 1 || any_will_do) return found.front();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s could be %s; write the one that you mean", Quote(name),
      absl::StrJoin(found, " or ",
                    [](std::string* out, const Gid& address) { *out += address.ToIpString(); })));
}

absl::StatusOr<Host> AddressOfInterface(const NetworkInterface& link, bool any_will_do) {
  RDMAD_ASSIGN_OR_RETURN(const std::vector<InterfaceAddress> all, AllAddresses());
  std::vector<Gid> found;
  for (const InterfaceAddress& entry : all) {
    if (entry.interface == link.index) found.push_back(entry.address);
  }
  // Every interface has a link-local address of its own making, long before the one that is meant.
  if (!any_will_do) std::erase_if(found, std::mem_fn(&Gid::IsLinkLocal));
  if (found.empty()) {
    return NotYet(absl::FailedPreconditionError(absl::StrFormat(
        "interface %s has no address; give it one with `ip address add`, or write a link-local one "
        "as IP%%%s",
        Quote(link.name), link.name)));
  }
  RDMAD_ASSIGN_OR_RETURN(const Gid address, PickAddress(link.name, found, false, any_will_do));
  return Host{.address = address, .zone = link.name};
}

// A port and its VLANs share their link-local address.
absl::Status CheckHasOneInterface(const Gid& address) {
  RDMAD_ASSIGN_OR_RETURN(const std::vector<InterfaceAddress> all, AllAddresses());
  std::vector<std::string> readings;
  for (const InterfaceAddress& entry : all) {
    if (entry.address != address) continue;
    RDMAD_ASSIGN_OR_RETURN(const auto link, InterfaceAt(entry.interface));
    if (link) readings.push_back(address.ToIpString() + "%" + Printable(link->name));
  }
  if (readings.size() < 2) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat("%s is on several interfaces; write %s",
                                                    address.ToIpString(),
                                                    absl::StrJoin(readings, " or ")));
}

}  // namespace

absl::StatusOr<Host> ResolveOwn(const Host& host, bool any_will_do) {
  if (host.address) {
    if (host.address->IsLinkLocal() && host.zone.empty()) {
      RDMAD_RETURN_IF_ERROR(CheckHasOneInterface(*host.address));
    }
    return host;
  }
  RDMAD_ASSIGN_OR_RETURN(const auto link, InterfaceNamed(host.name));
  if (link) return AddressOfInterface(*link, any_will_do);
  RDMAD_ASSIGN_OR_RETURN(const auto found, LookUpHost(host.name, "an interface or a host"));
  std::vector<Gid> own;
  std::ranges::copy_if(found, std::back_inserter(own), [](const Gid& address) {
    return FindInterface(address).value_or(std::nullopt).has_value();
  });
  RDMAD_ASSIGN_OR_RETURN(const Gid address,
                         PickAddress(host.name, own.empty() ? found : own, false, own.empty()));
  return Host{.address = address};
}

absl::StatusOr<Host> ResolvePeer(const Host& host, bool prefers_ipv6) {
  if (host.address) return host;
  RDMAD_ASSIGN_OR_RETURN(const auto found, LookUpHost(host.name, "a host"));
  RDMAD_ASSIGN_OR_RETURN(const Gid address, PickAddress(host.name, found, prefers_ipv6, false));
  return Host{.address = address};
}

absl::StatusOr<Host> ResolveOwn(std::string_view text) {
  RDMAD_ASSIGN_OR_RETURN(const Host host, Host::Parse(text));
  return ResolveOwn(host);
}

absl::StatusOr<SocketAddress> ResolveSocket(std::string_view text, bool is_own) {
  absl::StatusOr<SocketAddress> plain = SocketAddress::Parse(text);
  const size_t colon = text.rfind(':');
  if (plain.ok() || colon == std::string_view::npos) return plain;
  std::string_view before = text.substr(0, colon);
  const bool is_bracketed = before.starts_with('[') && before.ends_with(']');
  if (is_bracketed) before = before.substr(1, before.size() - 2);
  const absl::StatusOr<uint64_t> port = ParseNumber(text.substr(colon + 1));
  const absl::StatusOr<Host> given = Host::Parse(before);
  if (!port.ok() || *port > UINT16_MAX || !given.ok() ||
      (is_bracketed ? given->zone : given->name).empty()) {
    return plain;
  }
  RDMAD_ASSIGN_OR_RETURN(const Host host, is_own ? ResolveOwn(*given) : ResolvePeer(*given));
  const uint32_t zone = if_nametoindex(host.zone.c_str());
  if (zone == 0 && !host.zone.empty()) {
    return NotYet(absl::InvalidArgumentError("there is no interface " + Quote(host.zone) +
                                             "; give one that `ip link` lists"));
  }
  return SocketAddress(*host.address, *port, zone);
}

}  // namespace rdmad

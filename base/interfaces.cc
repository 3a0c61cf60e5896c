#include "base/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/address.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace rdmad {
namespace {

Gid GidOf(const sockaddr* address) {
  Gid gid;
  if (address != nullptr && address->sa_family == AF_INET) {
    gid = Gid::FromIpv4(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  } else if (address != nullptr && address->sa_family == AF_INET6) {
    std::memcpy(gid.bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr,
                gid.bytes.size());
  }
  return gid;
}

// Linux treats the whole IPv4 network of a loopback interface as local.
bool InLoopbackNetwork(const ifaddrs& entry, const Gid& address) {
  const Gid own = GidOf(entry.ifa_addr);
  return (entry.ifa_flags & IFF_LOOPBACK) != 0 && own.IsIpv4() && address.IsIpv4() &&
         ((own.ipv4() ^ address.ipv4()) & GidOf(entry.ifa_netmask).ipv4()) == 0;
}

// An IPoIB link address is 20 bytes between colons, of which the last 16 are the GID.
std::optional<Gid> ReadInfinibandGid(const std::string& name) {
  std::string text;
  std::getline(std::ifstream("/sys/class/net/" + name + "/address"), text);
  std::erase(text, ':');
  if (text.size() != 40) return std::nullopt;
  const absl::StatusOr<Gid> gid = Gid::Parse(text.substr(8));
  return gid.ok() ? std::optional(*gid) : std::nullopt;
}

absl::Status ReadLinkLayer(NetworkInterface& link) {
  const UniqueFd any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq mtu{};
  link.name.copy(mtu.ifr_name, IFNAMSIZ - 1);
  ifreq mac = mtu;
  if (!any_socket.valid() || ioctl(any_socket.get(), SIOCGIFMTU, &mtu) != 0 ||
      ioctl(any_socket.get(), SIOCGIFHWADDR, &mac) != 0) {
    return SystemError(errno, "cannot read the MTU and address of a network interface");
  }
  link.mtu_bytes = mtu.ifr_mtu;
  std::memcpy(link.mac.data(), mac.ifr_hwaddr.sa_data, link.mac.size());
  return absl::OkStatus();
}

using InterfaceList = std::unique_ptr<ifaddrs, void (*)(ifaddrs*)>;

absl::StatusOr<InterfaceList> ReadInterfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return SystemError(errno, "cannot list the network interfaces");
  return InterfaceList(first, freeifaddrs);
}

absl::StatusOr<uint32_t> LargestMtu(const std::optional<MacAddress>& mac) {
  RDMAD_ASSIGN_OR_RETURN(const InterfaceList list, ReadInterfaces());
  uint32_t largest = 0;
  for (const ifaddrs* entry = list.get(); entry != nullptr; entry = entry->ifa_next) {
    NetworkInterface link{.name = entry->ifa_name};
    // One that has gone meanwhile carries nothing.
    if (ReadLinkLayer(link).ok() && link.mac == mac.value_or(link.mac)) {
      largest = std::max(largest, link.mtu_bytes);
    }
  }
  return largest;
}

uint32_t PrefixBits(const ifaddrs& entry) {
  const Gid mask = GidOf(entry.ifa_netmask);
  if (entry.ifa_addr->sa_family == AF_INET) return std::popcount(mask.ipv4());
  uint32_t bits = 0;
  for (const uint8_t byte : mask.bytes) bits += std::popcount(byte);
  return bits;
}

}  // namespace

absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address) {
  RDMAD_ASSIGN_OR_RETURN(const InterfaceList list, ReadInterfaces());
  std::optional<NetworkInterface> found;
  for (const ifaddrs* entry = list.get(); entry != nullptr; entry = entry->ifa_next) {
    const bool exact = GidOf(entry->ifa_addr) == address;
    if (!exact && !InLoopbackNetwork(*entry, address)) continue;
    // An address may carry a label, as in "eth0:1".
    found = {.name = std::string(entry->ifa_name, strcspn(entry->ifa_name, ":")),
             .has_exact_address = exact};
    if (exact) break;
  }
  if (found) {
    RDMAD_RETURN_IF_ERROR(ReadLinkLayer(*found));
    found->infiniband_gid = ReadInfinibandGid(found->name);
  }
  return found;
}

absl::StatusOr<NetworkInterface> OwnInterface(std::string_view what, const Gid& address) {
  RDMAD_ASSIGN_OR_RETURN(std::optional<NetworkInterface> link, FindInterface(address));
  if (link) return *std::move(link);
  return InvalidField(
      what,
      absl::StrFormat("%s %s is not an address of this host; give one that `ip address` lists, or "
                      "one in 127.0.0.0/8",
                      ToAbsl(what), address.ToIpString()));
}

absl::StatusOr<uint32_t> LargestMtuOfPort(const NetworkInterface& link) {
  RDMAD_ASSIGN_OR_RETURN(const uint32_t largest, LargestMtu(link.mac));
  return std::max(largest, link.mtu_bytes);
}

absl::StatusOr<uint32_t> LargestMtuOfHost() { return LargestMtu(std::nullopt); }

absl::StatusOr<std::vector<InterfaceAddress>> ListAddresses() {
  RDMAD_ASSIGN_OR_RETURN(const InterfaceList list, ReadInterfaces());
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* entry = list.get(); entry != nullptr; entry = entry->ifa_next) {
    const Gid address = GidOf(entry->ifa_addr);
    if (address.IsZero() || (entry->ifa_flags & IFF_UP) == 0) continue;
    addresses.push_back({address, Network(address, PrefixBits(*entry))});
  }
  return addresses;
}

std::optional<Gid> RouteSource(const Gid& peer) {
  if (peer.IsZero()) return std::nullopt;
  const SocketAddress to(peer, kRoceUdpPort);
  const UniqueFd probe(socket(to.generic.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  SocketAddress from;
  socklen_t size = sizeof(from);
  if (!probe.valid() || connect(probe.get(), &to.generic, to.size()) != 0 ||
      getsockname(probe.get(), &from.generic, &size) != 0) {
    return std::nullopt;
  }
  return from.host();
}

absl::Status AddressGone(const Gid& address) {
  return absl::UnavailableError("this host no longer has the address " + address.ToIpString() +
                                "; add it back to its interface, or create an endpoint on another");
}

}  // namespace rdmad

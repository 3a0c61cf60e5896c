#include "dataplane/base/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <cstring>
#include <fstream>
#include <memory>

#include "dataplane/base/status.h"
#include "dataplane/base/unique_fd.h"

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

absl::StatusOr<uint32_t> ReadMtu(const std::string& name) {
  const UniqueFd any_socket(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (!any_socket.valid() || ioctl(any_socket.get(), SIOCGIFMTU, &request) != 0) {
    return SystemError(errno, "cannot read the MTU of a network interface");
  }
  return request.ifr_mtu;
}

}  // namespace

absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return SystemError(errno, "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

  std::optional<NetworkInterface> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const bool exact = GidOf(entry->ifa_addr) == address;
    if (!exact && !InLoopbackNetwork(*entry, address)) continue;
    // An address may carry a label, as in "eth0:1".
    found = {.name = std::string(entry->ifa_name, strcspn(entry->ifa_name, ":")),
             .has_exact_address = exact};
    if (exact) break;
  }
  if (found) {
    RDMAD_ASSIGN_OR_RETURN(found->mtu_bytes, ReadMtu(found->name));
    found->infiniband_gid = ReadInfinibandGid(found->name);
  }
  return found;
}

}  // namespace rdmad

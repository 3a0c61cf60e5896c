#include "net/interfaces.h"

#include <net/if.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_format.h"
#include "base/copy.h"
#include "base/status.h"
#include "base/text.h"
#include "net/netlink.h"

namespace rdmad {
namespace {

// Its last 16 are the GID.
constexpr size_t kIpoibAddressBytes = 20;

NetworkInterface InterfaceOf(rtnl_link* link) {
  const unsigned flags = rtnl_link_get_flags(link);
  NetworkInterface interface {
    .name = rtnl_link_get_name(link), .index = static_cast<uint32_t>(rtnl_link_get_ifindex(link)),
    .mtu_bytes = rtnl_link_get_mtu(link), .is_up = (flags & IFF_UP) != 0,
    .has_carrier = (flags & IFF_UP) != 0 && rtnl_link_get_carrier(link) != 0,
    .has_neighbours = (flags & (IFF_LOOPBACK | IFF_NOARP)) == 0
  };
  rtnl_link_get_carrier_changes(link, &interface.carrier_changes);
  const std::span<const uint8_t> address = BytesIn(rtnl_link_get_addr(link));
  if (address.size() == interface.mac.size()) CopyAll(address, interface.mac.begin());
  if (address.size() == kIpoibAddressBytes) {
    CopyAll(address.last<sizeof(Gid)>(), interface.infiniband_gid.emplace().bytes.begin());
    if (uint16_t key = 0;
        std::ifstream("/sys/class/net/" + interface.name + "/pkey") >> std::hex >> key) {
      interface.partition_key = key;
    }
  }
  return interface;
}

// Null if there is none.
absl::StatusOr<Netlink<rtnl_link>> AskForLink(uint32_t index, const std::string& name) {
  rtnl_link* link = nullptr;
  if (index != 0 || (!name.empty() && name.size() < IF_NAMESIZE)) {
    RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
    const int error = rtnl_link_get_kernel(socket.get(), static_cast<int>(index),
                                           index == 0 ? name.c_str() : nullptr, &link);
    if (error != 0 && error != -NLE_NODEV && error != -NLE_OBJ_NOTFOUND) return NetlinkError(error);
  }
  return Netlink<rtnl_link>(link, rtnl_link_put);
}

absl::StatusOr<std::optional<NetworkInterface>> AskForInterface(uint32_t index,
                                                                const std::string& name) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<rtnl_link> link, AskForLink(index, name));
  if (link == nullptr) return std::nullopt;
  return InterfaceOf(link.get());
}

// What `convert` makes of each of the objects that `fill` asks the kernel for.
template <typename Object, typename Result>
absl::StatusOr<std::vector<Result>> AskForAll(int (*fill)(nl_sock*, nl_cache**),
                                              Result (*convert)(Object*)) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  nl_cache* raw = nullptr;
  if (const int error = fill(socket.get(), &raw)) return NetlinkError(error);
  const Netlink<nl_cache> cache(raw, nl_cache_free);
  std::vector<Result> all;
  for (nl_object* one = nl_cache_get_first(raw); one != nullptr; one = nl_cache_get_next(one)) {
    all.push_back(convert(reinterpret_cast<Object*>(one)));
  }
  return all;
}

int FillWithLinks(nl_sock* socket, nl_cache** all) {
  return rtnl_link_alloc_cache(socket, AF_UNSPEC, all);
}

absl::StatusOr<std::vector<NetworkInterface>> AllInterfaces() {
  return AskForAll(FillWithLinks, InterfaceOf);
}

InterfaceAddress AddressOf(rtnl_addr* entry) {
  const Gid address = GidIn(rtnl_addr_get_local(entry));
  const unsigned flags = rtnl_addr_get_flags(entry);
  return {.address = address,
          .link = Network(address, rtnl_addr_get_prefixlen(entry)),
          .interface = static_cast<uint32_t>(rtnl_addr_get_ifindex(entry)),
          .is_tentative = (flags & IFA_F_TENTATIVE) != 0 && (flags & IFA_F_OPTIMISTIC) == 0};
}

absl::StatusOr<std::optional<InterfaceAddress>> FindAddress(const Gid& address,
                                                            const std::string& zone) {
  // Linux gives loopback the first index, and treats all of its IPv4 networks as local.
  constexpr uint32_t kLoopbackIndex = 1;
  RDMAD_ASSIGN_OR_RETURN(const std::vector<InterfaceAddress> all, AllAddresses());
  const uint32_t only = zone.empty() ? 0 : if_nametoindex(zone.c_str());
  std::optional<InterfaceAddress> found;
  for (const InterfaceAddress& entry : all) {
    if (!zone.empty() && entry.interface != only) continue;
    if (entry.address == address) return entry;
    if (entry.interface == kLoopbackIndex && address.IsIpv4() && entry.link.Contains(address)) {
      found = entry;
    }
  }
  return found;
}

absl::StatusOr<std::optional<NetworkInterface>> OwnerOf(
    const Gid& address, const std::optional<InterfaceAddress>& entry) {
  RDMAD_ASSIGN_OR_RETURN(auto owner, InterfaceAt(entry ? entry->interface : 0));
  if (owner) owner->has_exact_address = entry->address == address;
  return owner;
}

absl::StatusOr<uint32_t> LargestMtu(const std::optional<MacAddress>& mac) {
  RDMAD_ASSIGN_OR_RETURN(const std::vector<NetworkInterface> all, AllInterfaces());
  uint32_t largest = 0;
  for (const NetworkInterface& link : all) {
    if (link.mac == mac.value_or(link.mac)) largest = std::max(largest, link.mtu_bytes);
  }
  return largest;
}

}  // namespace

absl::StatusOr<std::optional<NetworkInterface>> InterfaceNamed(const std::string& name) {
  return AskForInterface(0, name);
}

absl::StatusOr<std::optional<NetworkInterface>> InterfaceAt(uint32_t index) {
  return AskForInterface(index, "");
}

absl::StatusOr<std::optional<NetworkInterface>> FindInterface(const Gid& address,
                                                              const std::string& zone) {
  RDMAD_ASSIGN_OR_RETURN(const auto entry, FindAddress(address, zone));
  return OwnerOf(address, entry);
}

absl::StatusOr<NetworkInterface> OwnInterface(std::string_view what, const Gid& address,
                                              const std::string& zone) {
  RDMAD_ASSIGN_OR_RETURN(const auto entry, FindAddress(address, zone));
  RDMAD_ASSIGN_OR_RETURN(std::optional<NetworkInterface> link, OwnerOf(address, entry));
  if (!link) {
    return NotYet(InvalidField(
        what, absl::StrFormat("%s %s is not an address of this host%s; give one that `ip address` "
                              "lists, or one in 127.0.0.0/8",
                              ToAbsl(what), address.ToIpString(),
                              zone.empty() ? "" : " on " + Quote(zone))));
  }
  if (!entry->is_tentative) return *std::move(link);
  return NotYet(AboutField(
      what, absl::FailedPreconditionError(absl::StrFormat(
                "%s %s is tentative, since %s has only just come up, has no carrier, or has a "
                "neighbour with that address; see `ip address`",
                ToAbsl(what), address.ToIpString(), Quote(link->name)))));
}

absl::StatusOr<uint32_t> LargestMtuOfPort(const NetworkInterface& link) {
  RDMAD_ASSIGN_OR_RETURN(const uint32_t largest, LargestMtu(link.mac));
  return std::max(largest, link.mtu_bytes);
}

absl::StatusOr<uint32_t> LargestMtuOfHost() { return LargestMtu(std::nullopt); }

absl::StatusOr<std::vector<InterfaceAddress>> AllAddresses() {
  RDMAD_ASSIGN_OR_RETURN(auto all, AskForAll(rtnl_addr_alloc_cache, AddressOf));
  std::erase_if(all, [](const InterfaceAddress& entry) { return entry.address.IsZero(); });
  return all;
}

absl::StatusOr<std::vector<InterfaceAddress>> ListAddresses() {
  RDMAD_ASSIGN_OR_RETURN(std::vector<InterfaceAddress> all, AllAddresses());
  RDMAD_ASSIGN_OR_RETURN(const std::vector<NetworkInterface> links, AllInterfaces());
  std::erase_if(all, [&](const InterfaceAddress& entry) {
    const auto link = std::ranges::find(links, entry.interface, &NetworkInterface::index);
    return entry.is_tentative || link == links.end() || !link->is_up;
  });
  return all;
}

std::map<std::string, uint64_t> ReadInterfaceCounters(const std::string& interface) {
  std::map<std::string, uint64_t> counters;
  const absl::StatusOr<Netlink<rtnl_link>> link = AskForLink(0, interface);
  if (!link.ok() || *link == nullptr) return counters;
  for (const auto id : {RTNL_LINK_RX_PACKETS, RTNL_LINK_TX_PACKETS, RTNL_LINK_RX_ERRORS,
                        RTNL_LINK_TX_ERRORS, RTNL_LINK_RX_DROPPED, RTNL_LINK_TX_DROPPED,
                        RTNL_LINK_RX_LEN_ERR, RTNL_LINK_RX_CRC_ERR, RTNL_LINK_RX_MISSED_ERR}) {
    std::array<char, 64> name{};
    counters[rtnl_link_stat2str(id, name.data(), name.size())] =
        rtnl_link_get_stat(link->get(), id);
  }
  return counters;
}

std::map<std::string, uint64_t> ReceiveLosses() {
  using Entry = std::pair<std::string, uint64_t>;
  const auto all = AskForAll(
                       FillWithLinks,
                       +[](rtnl_link* link) {
                         // rx_dropped counts protocols that nobody here speaks, too.
                         return Entry(InterfaceOf(link).name,
                                      rtnl_link_get_stat(link, RTNL_LINK_RX_ERRORS) +
                                          rtnl_link_get_stat(link, RTNL_LINK_RX_MISSED_ERR));
                       })
                       .value_or(std::vector<Entry>());
  return {all.begin(), all.end()};
}

absl::Status AddressGone(const Gid& address) {
  return NotYet(
      absl::UnavailableError("this host no longer has the address " + address.ToIpString() +
                             "; add it back to its interface, or create an endpoint on another"));
}

}  // namespace rdmad

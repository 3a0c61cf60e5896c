#include "diagnosis/route.h"

#include <net/if.h>
#include <netlink/route/link.h>
#include <netlink/route/neighbour.h>
#include <netlink/route/route.h>

#include <array>
#include <cstring>
#include <memory>
#include <span>

#include "base/status.h"
#include "base/text.h"

namespace rdmad::diagnosis {
namespace {

template <typename T>
using Netlink = std::unique_ptr<T, void (*)(T*)>;

absl::Status NetlinkError(int error) {
  return absl::UnavailableError(std::string("cannot ask the kernel: ") + nl_geterror(error));
}

absl::StatusOr<Netlink<nl_sock>> OpenNetlink() {
  Netlink<nl_sock> socket(nl_socket_alloc(), nl_socket_free);
  const int error = socket != nullptr ? nl_connect(socket.get(), NETLINK_ROUTE) : -NLE_NOMEM;
  if (error != 0) return NetlinkError(error);
  return socket;
}

int FamilyOf(const Gid& address) { return address.IsIpv4() ? AF_INET : AF_INET6; }

std::span<const uint8_t> WireBytes(const Gid& address) {
  return std::span(address.bytes).last(address.IsIpv4() ? 4 : 16);
}

// Null if there is none.
absl::StatusOr<Netlink<rtnl_route>> AskForRoute(nl_sock* socket, const Gid& from, const Gid& to,
                                                uint32_t interface) {
  const Netlink<nl_msg> request(nlmsg_alloc_simple(RTM_GETROUTE, 0), nlmsg_free);
  if (request == nullptr) return NetlinkError(-NLE_NOMEM);
  const auto bits = static_cast<uint8_t>(8 * WireBytes(to).size());
  rtmsg header{
      .rtm_family = static_cast<uint8_t>(FamilyOf(to)), .rtm_dst_len = bits, .rtm_src_len = bits};
  nlmsg_append(request.get(), &header, sizeof(header), NLMSG_ALIGNTO);
  nla_put(request.get(), RTA_DST, bits / 8, WireBytes(to).data());
  nla_put(request.get(), RTA_SRC, bits / 8, WireBytes(from).data());
  if (to.IsLinkLocal()) nla_put_u32(request.get(), RTA_OIF, interface);

  rtnl_route* found = nullptr;
  const auto take = [](nl_msg* reply, void* out) -> int {
    return rtnl_route_parse(nlmsg_hdr(reply), static_cast<rtnl_route**>(out)) == 0 ? NL_OK
                                                                                   : NL_SKIP;
  };
  nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take, &found);
  if (const int sent = nl_send_auto(socket, request.get()); sent < 0) return NetlinkError(sent);
  // The kernel's "unreachable" comes as an error.
  if (nl_recvmsgs_default(socket) == 0) nl_wait_for_ack(socket);
  return Netlink<rtnl_route>(found, rtnl_route_put);
}

absl::StatusOr<Netlink<rtnl_link>> FindLink(int index, const char* name) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  rtnl_link* link = nullptr;
  if (const int error = rtnl_link_get_kernel(socket.get(), index, name, &link))
    return NetlinkError(error);
  return Netlink<rtnl_link>(link, rtnl_link_put);
}

absl::Status FindNeighbour(int interface, const Gid& address, Route& route) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  nl_cache* raw = nullptr;
  if (const int error = rtnl_neigh_alloc_cache(socket.get(), &raw)) return NetlinkError(error);
  const Netlink<nl_cache> table(raw, nl_cache_free);
  const Netlink<nl_addr> key(
      nl_addr_build(FamilyOf(address), WireBytes(address).data(), WireBytes(address).size()),
      nl_addr_put);
  if (key == nullptr) return NetlinkError(-NLE_NOMEM);
  const Netlink<rtnl_neigh> entry(rtnl_neigh_get(table.get(), interface, key.get()),
                                  rtnl_neigh_put);
  route.neighbour = Route::Neighbour::kNotAsked;
  if (entry == nullptr) return absl::OkStatus();
  if (nl_addr* const mac = rtnl_neigh_get_lladdr(entry.get())) {
    std::array<char, 128> text{};
    route.mac = nl_addr2str(mac, text.data(), text.size());
  }
  const bool silent = (rtnl_neigh_get_state(entry.get()) & (NUD_FAILED | NUD_INCOMPLETE)) != 0;
  route.neighbour = silent ? Route::Neighbour::kSilent : Route::Neighbour::kKnown;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Route>> FindRoute(const Gid& from, const Gid& to,
                                               const std::string& interface) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  RDMAD_ASSIGN_OR_RETURN(const Netlink<rtnl_route> found,
                         AskForRoute(socket.get(), from, to, if_nametoindex(interface.c_str())));
  rtnl_nexthop* const hop = found != nullptr ? rtnl_route_nexthop_n(found.get(), 0) : nullptr;
  if (hop == nullptr) return std::nullopt;
  const int index = rtnl_route_nh_get_ifindex(hop);
  RDMAD_ASSIGN_OR_RETURN(const Netlink<rtnl_link> link, FindLink(index, nullptr));
  Route route{.interface = Printable(rtnl_link_get_name(link.get())),
              .mtu_bytes = rtnl_link_get_mtu(link.get())};
  rtnl_route_get_metric(found.get(), RTAX_MTU, &route.mtu_bytes);
  if (nl_addr* const gateway = rtnl_route_nh_get_gateway(hop);
      gateway != nullptr && nl_addr_get_len(gateway) == WireBytes(to).size()) {
    route.gateway = to;
    std::memcpy(&route.gateway->bytes[to.bytes.size() - nl_addr_get_len(gateway)],
                nl_addr_get_binary_addr(gateway), nl_addr_get_len(gateway));
  }
  if ((rtnl_link_get_flags(link.get()) & (IFF_LOOPBACK | IFF_NOARP)) == 0) {
    RDMAD_RETURN_IF_ERROR(FindNeighbour(index, route.gateway.value_or(to), route));
  }
  return route;
}

std::map<std::string, uint64_t> ReadInterfaceCounters(const std::string& interface) {
  std::map<std::string, uint64_t> counters;
  const absl::StatusOr<Netlink<rtnl_link>> link = FindLink(0, interface.c_str());
  if (!link.ok()) return counters;
  for (const auto id : {RTNL_LINK_RX_PACKETS, RTNL_LINK_TX_PACKETS, RTNL_LINK_RX_ERRORS,
                        RTNL_LINK_TX_ERRORS, RTNL_LINK_RX_DROPPED, RTNL_LINK_TX_DROPPED,
                        RTNL_LINK_RX_LEN_ERR, RTNL_LINK_RX_CRC_ERR, RTNL_LINK_RX_MISSED_ERR}) {
    std::array<char, 64> name{};
    counters[rtnl_link_stat2str(id, name.data(), name.size())] =
        rtnl_link_get_stat(link->get(), id);
  }
  return counters;
}

}  // namespace rdmad::diagnosis

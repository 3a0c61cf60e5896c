#include "net/routes.h"

#include <netlink/route/neighbour.h>
#include <netlink/route/route.h>

#include <algorithm>
#include <array>

#include "base/address.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "net/netlink.h"

namespace rdmad {
namespace {

// Null if there is none.
absl::StatusOr<Netlink<rtnl_route>> AskForRoute(const Gid& from, const Gid& to, uint32_t through) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  const Netlink<nl_msg> request(nlmsg_alloc_simple(RTM_GETROUTE, 0), nlmsg_free);
  if (request == nullptr) return NetlinkError(-NLE_NOMEM);
  const auto bits = static_cast<uint8_t>(8 * WireBytes(to).size());
  const bool has_source = !from.IsZero() && from.IsIpv4() == to.IsIpv4();
  rtmsg header{.rtm_family = static_cast<uint8_t>(FamilyOf(to)),
               .rtm_dst_len = bits,
               .rtm_src_len = has_source ? bits : uint8_t{0}};
  nlmsg_append(request.get(), &header, sizeof(header), NLMSG_ALIGNTO);
  nla_put(request.get(), RTA_DST, bits / 8, WireBytes(to).data());
  if (has_source) nla_put(request.get(), RTA_SRC, bits / 8, WireBytes(from).data());
  if (through != 0) nla_put_u32(request.get(), RTA_OIF, through);

  rtnl_route* found = nullptr;
  const auto take = [](nl_msg* reply, void* out) -> int {
    return rtnl_route_parse(nlmsg_hdr(reply), static_cast<rtnl_route**>(out)) == 0 ? NL_OK
                                                                                   : NL_SKIP;
  };
  nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, take, &found);
  if (const int sent = nl_send_auto(socket.get(), request.get()); sent < 0)
    return NetlinkError(sent);
  // The kernel's "unreachable" comes as an error.
  if (nl_recvmsgs_default(socket.get()) == 0) nl_wait_for_ack(socket.get());
  return Netlink<rtnl_route>(found, rtnl_route_put);
}

}  // namespace

absl::StatusOr<std::optional<Route>> FindRoute(const Gid& from, const Gid& to, uint32_t through) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<rtnl_route> found, AskForRoute(from, to, through));
  rtnl_nexthop* const hop = found != nullptr ? rtnl_route_nexthop_n(found.get(), 0) : nullptr;
  RDMAD_ASSIGN_OR_RETURN(const auto link,
                         InterfaceAt(hop != nullptr ? rtnl_route_nh_get_ifindex(hop) : 0));
  if (!link) return std::nullopt;
  Route route{.interface = *link,
              .mtu_bytes = link->mtu_bytes,
              .is_local = rtnl_route_get_type(found.get()) == RTN_LOCAL};
  rtnl_route_get_metric(found.get(), RTAX_MTU, &route.mtu_bytes);
  if (const Gid gateway = GidIn(rtnl_route_nh_get_gateway(hop)); !gateway.IsZero()) {
    route.gateway = gateway;
  }
  return route;
}

absl::StatusOr<uint32_t> ChooseEgress(const Gid& from, const Gid& to, const NetworkInterface& own) {
  if (!own.has_neighbours || !own.is_up || to.IsLinkLocal()) return 0;
  RDMAD_ASSIGN_OR_RETURN(const std::optional<Route> route, FindRoute(from, to));
  if (!route || route->is_local || route->gateway || route->interface.index == own.index) return 0;
  RDMAD_ASSIGN_OR_RETURN(const std::vector<InterfaceAddress> addresses, AllAddresses());
  const bool is_next_door = std::ranges::any_of(addresses, [&](const InterfaceAddress& entry) {
    return entry.interface == own.index && entry.link.Contains(to);
  });
  return is_next_door ? own.index : 0;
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

absl::StatusOr<Neighbour> FindNeighbour(uint32_t interface, const Gid& address) {
  RDMAD_ASSIGN_OR_RETURN(const Netlink<nl_sock> socket, OpenNetlink());
  nl_cache* raw = nullptr;
  if (const int error = rtnl_neigh_alloc_cache(socket.get(), &raw)) return NetlinkError(error);
  const Netlink<nl_cache> table(raw, nl_cache_free);
  const Netlink<nl_addr> key(
      nl_addr_build(FamilyOf(address), WireBytes(address).data(), WireBytes(address).size()),
      nl_addr_put);
  if (key == nullptr) return NetlinkError(-NLE_NOMEM);
  const Netlink<rtnl_neigh> entry(
      rtnl_neigh_get(table.get(), static_cast<int>(interface), key.get()), rtnl_neigh_put);
  Neighbour neighbour;
  if (entry == nullptr) return neighbour;
  if (nl_addr* const mac = rtnl_neigh_get_lladdr(entry.get())) {
    std::array<char, 128> text{};
    neighbour.mac = nl_addr2str(mac, text.data(), text.size());
  }
  const bool silent = (rtnl_neigh_get_state(entry.get()) & (NUD_FAILED | NUD_INCOMPLETE)) != 0;
  neighbour.state = silent ? Neighbour::State::kSilent : Neighbour::State::kKnown;
  return neighbour;
}

}  // namespace rdmad

#include "dataplane/placement/address_choice.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "dataplane/engines/verbs/discovery.h"
#include "net/routes.h"

namespace rdmad {
namespace {

std::set<Gid> GidsOfActivePorts() {
  std::set<Gid> gids;
  for (const verbs::DeviceInfo& device : verbs::ListDevices()) {
    for (const verbs::PortInfo& port : device.ports) {
      // A device that cannot be opened must still be chosen, so that its error is seen.
      if (device.error.ok() && port.state != verbs::PortState::kActive) continue;
      for (const verbs::GidEntry& entry : port.gids) gids.insert(entry.gid);
    }
  }
  return gids;
}

}  // namespace

absl::StatusOr<AddressChoice> AddressChoice::OfHost(const EndpointConfig& config) {
  RDMAD_ASSIGN_OR_RETURN(const std::vector<InterfaceAddress> addresses, ListAddresses());
  const std::set<Gid> gids = config.engine == Engine::kSoft ? std::set<Gid>() : GidsOfActivePorts();
  std::vector<Candidate> all;
  for (const InterfaceAddress& entry : addresses) {
    Gid gid = entry.address;
    if (!gids.empty() && !gids.contains(gid)) {
      RDMAD_ASSIGN_OR_RETURN(const auto link, FindInterface(gid));
      if (link) gid = link->infiniband_gid.value_or(gid);
    }
    all.push_back({entry, gids.contains(gid)});
  }
  return AddressChoice(std::move(all), config);
}

AddressChoice::AddressChoice(std::vector<Candidate> all, const EndpointConfig& config)
    : networks_(config.networks),
      needs_device_(config.engine == Engine::kVerbs),
      candidates_(std::move(all)) {
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    return candidate.address.IsLinkLocal() || (needs_device_ && !candidate.has_device) ||
           (!networks_.empty() && RankOf(candidate.address) == networks_.size());
  });
  // By address last, so that two hosts that dial each other settle on the same network.
  std::ranges::sort(candidates_, {}, [&](const Candidate& candidate) {
    return std::tuple(!candidate.has_device, RankOf(candidate.address), !candidate.address.IsIpv4(),
                      candidate.address);
  });
}

size_t AddressChoice::RankOf(const Gid& address) const {
  return std::ranges::find_if(networks_, [&](auto& network) { return network.Contains(address); }) -
         networks_.begin();
}

std::vector<Gid> AddressChoice::Preferred() const {
  std::vector<Gid> addresses;
  for (const Candidate& candidate : candidates_) {
    if (candidate.has_device || !networks_.empty()) addresses.push_back(candidate.address);
  }
  return addresses;
}

const AddressChoice::Candidate* AddressChoice::SourceFor(const Route& route) const {
  if (!route.source) return nullptr;
  const auto routed = std::ranges::find(candidates_, *route.source, &Candidate::address);
  if (routed != candidates_.end()) return &*routed;
  // Two NICs may be on one network, and the route by the one that is not allowed.
  const auto beside = std::ranges::find_if(
      candidates_, [&](const Candidate& candidate) { return candidate.link.Contains(route.peer); });
  return beside != candidates_.end() ? &*beside : nullptr;
}

std::optional<AddressChoice::Chosen> AddressChoice::Towards(std::span<const Gid> peers) const {
  std::vector<Route> routes;
  for (const Gid& peer : peers) {
    if (!peer.IsMulticastOrBroadcast()) routes.push_back({peer, RouteSource(peer)});
  }
  return Along(routes);
}

std::optional<AddressChoice::Chosen> AddressChoice::Along(std::span<const Route> routes) const {
  std::optional<Chosen> best;
  std::tuple<bool, bool, size_t> least_cost;
  for (const Route& route : routes) {
    const Candidate* const source = SourceFor(route);
    if (source == nullptr) continue;
    const std::tuple cost(!source->has_device, !source->link.Contains(route.peer),
                          RankOf(source->address));
    if (best && cost >= least_cost) continue;
    best = {source->address, "on the route to " + route.peer.ToIpString()};
    least_cost = cost;
  }
  return best;
}

absl::StatusOr<std::optional<AddressChoice::Chosen>> ChooseFirstAddress(
    const EndpointConfig& config) {
  if (!config.route_to && config.networks.empty()) return std::nullopt;
  RDMAD_ASSIGN_OR_RETURN(const AddressChoice choice, AddressChoice::OfHost(config));
  const std::string within =
      config.networks.empty()
          ? ""
          : " in " + absl::StrJoin(config.networks, " or ",
                                   [](std::string* out, const Network& network) {
                                     out->append(network.ToString());
                                   });
  if (config.route_to) {
    if (auto chosen = choice.Towards({&*config.route_to, 1})) return chosen;
  } else if (const std::vector<Gid> preferred = choice.Preferred(); !preferred.empty()) {
    return AddressChoice::Chosen{preferred.front(), "the first" + within};
  }
  return AboutField(
      config.route_to ? "route_to" : "networks",
      NotYet(absl::FailedPreconditionError(absl::StrFormat(
          "this host has no address%s%s%s; see `ip address`, `ip route` and `rdmactl devices`",
          config.engine == Engine::kVerbs ? " of an RDMA device" : "", within,
          config.route_to ? " with a route to " + config.route_to->ToIpString() : ""))));
}

}  // namespace rdmad

#include "server/startup/adoption.h"

#include "base/status.h"
#include "config/kept_endpoint.h"
#include "server/messages/endpoint_settings.h"

namespace rdmad {
namespace {

bool MayHaveLost(const v1::KeptEndpoint& kept) {
  const v1::Endpoint& last = kept.last();
  if (last.transport() == v1::Endpoint::UDP) return true;
  if (last.transport() == v1::Endpoint::UC) return last.has_remote() || !kept.was_drained();
  if (last.has_image() && !kept.was_drained()) return true;
  // A device acknowledges a frame before the worker has seen it.
  return last.engine() == v1::Endpoint::VERBS && !kept.was_drained();
}

absl::Status PinNumbers(const v1::Endpoint& last, EndpointConfig& config) {
  if (config.captures_udp()) {
    config.destinations.clear();
    for (const std::string& text : last.destinations()) {
      RDMAD_ASSIGN_OR_RETURN(const std::vector<Destination> parsed, Destination::Parse(text));
      config.destinations.push_back(parsed.front());
    }
  } else if (last.engine() == v1::Endpoint::SOFT) {
    config.udp_port = last.options().udp_port();
    config.qpn = Qpn::Truncate(last.local().qpn());
  }
  return absl::OkStatus();
}

}  // namespace

Adoption AdoptionOf(const v1::KeptEndpoint& kept) {
  const v1::Endpoint& last = kept.last();
  Adoption adoption{.id = last.id(),
                    .slots = {last.slot_bytes(), last.slot_count(), last.options().receive_depth()},
                    .region_file = config::RegionFileOf(kept),
                    .engine_reason = last.engine_reason(),
                    .is_stopped = last.state() == v1::Endpoint::STOPPED,
                    .may_have_lost = MayHaveLost(kept)};
  if (last.options().has_numa_node()) adoption.numa_node = last.options().numa_node();
  if (const absl::StatusOr<Gid> peer = Gid::Parse(kept.peer_gid()); peer.ok())
    adoption.peer = *peer;
  return adoption;
}

absl::StatusOr<EndpointConfig> ConfigOf(const v1::KeptEndpoint& kept, bool numbers) {
  const v1::Endpoint& last = kept.last();
  v1::CreateEndpointRequest request = kept.request();
  // It may have given only the name of one that has since been deleted.
  if (last.has_region()) *request.mutable_region() = last.region();
  if (last.transport() == v1::Endpoint::UDP && !last.has_image())
    request.set_slot_bytes(last.slot_bytes());
  RDMAD_ASSIGN_OR_RETURN(EndpointConfig config, ParseConfig(request));
  if (!config.slot_count) config.preset_slot_count = last.slot_count();
  if (kept.can_move()) return config;

  if (config.leaves_address_open() || config.gives_route()) {
    RDMAD_ASSIGN_OR_RETURN(config.place.address, Gid::Parse(last.local().gid()));
    config.networks.clear();
    if (config.place.address->IsLinkLocal()) config.place.zone = last.interface();
    config.route_to.reset();
    config.route_to_name.clear();
  }
  config.engine = last.engine() == v1::Endpoint::SOFT ? Engine::kSoft : Engine::kVerbs;
  if (config.engine == Engine::kSoft && last.local().has_rkey()) config.rkey = last.local().rkey();
  if (numbers) RDMAD_RETURN_IF_ERROR(PinNumbers(last, config));
  return config;
}

std::optional<v1::ConnectEndpointRequest> ReconnectionOf(const v1::KeptEndpoint& kept,
                                                         bool numbers) {
  const v1::Endpoint& last = kept.last();
  const v1::Link& link = last.link();
  v1::ConnectEndpointRequest request;
  request.set_name(last.name());
  if (link.kind() == v1::Link::PEER) {
    request.mutable_peer()->set_target(link.target());
    request.mutable_peer()->set_name(link.peer_name());
    request.mutable_peer()->set_in_background(true);
  } else if (link.kind() == v1::Link::CM_LISTEN) {
    request.set_listen(link.target());
  } else if (link.kind() == v1::Link::CM_DIAL && link.state() != v1::Link::FAILED) {
    request.set_dial(link.target());
  } else if (numbers && last.has_remote() && !kept.has_partner() &&
             last.transport() == v1::Endpoint::UC && last.engine() == v1::Endpoint::SOFT) {
    *request.mutable_remote() = last.remote();
  } else {
    return std::nullopt;
  }
  return request;
}

}  // namespace rdmad

#include "server/links/connector.h"

#include "base/status.h"
#include "dataplane/endpoint_checks.h"
#include "rpc/conversions.h"
#include "server/links/cm_link.h"
#include "server/links/kept_link.h"
#include "server/messages/request_sizes.h"

namespace rdmad {

absl::Status CheckConnect(const EndpointConfig& config, const v1::ConnectEndpointRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(config));
  if (request.has_listen() || request.has_dial()) return ParseCmAddress(request).status();
  if (request.has_remote())
    return ParseAddress("remote", request.remote(), config.transport).status();
  if (!request.has_peer()) {
    return absl::InvalidArgumentError(
        "there is nothing to connect to; give remote (qpn, psn and gid), peer (target and name), "
        "listen or dial");
  }
  const absl::StatusOr<Target> target = Target::Parse(request.peer().target());
  if (!target.ok()) return InField("peer.target", target.status());
  const std::string& name = request.peer().name();
  return name.empty() ? absl::OkStatus() : CheckEndpointName("peer.name", name);
}

absl::Status Connector::Connect(NamedEndpoint& endpoint,
                                const v1::ConnectEndpointRequest& request) const {
  const EndpointConfig& config = endpoint.requested();
  RDMAD_RETURN_IF_ERROR(endpoint.With({}, [&](Endpoint&) { return CheckTakesPeer(config); }));
  RDMAD_RETURN_IF_ERROR(CheckConnect(config, request));
  if (request.has_peer()) {
    auto daemon =
        peers_.Open(*Target::Parse(request.peer().target()), !request.peer().in_background());
    return ConnectToPeer(endpoint, std::move(daemon), request, pool_);
  }
  if (!request.has_remote()) {
    absl::Status connected = ConnectThroughCm(endpoint, request);
    // With the port that was picked.
    endpoint.Remember();
    return connected;
  }
  return endpoint.ConnectTo(*ParseAddress("remote", request.remote(), config.transport),
                            request.replace(), GenerationOf(request));
}

}  // namespace rdmad

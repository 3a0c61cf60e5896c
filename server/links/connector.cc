#include "server/links/connector.h"

#include "base/status.h"
#include "dataplane/endpoint_checks.h"
#include "net/names.h"
#include "rpc/conversions.h"
#include "server/links/cm_link.h"
#include "server/links/kept_link.h"
#include "server/messages/request_sizes.h"

namespace rdmad {
namespace {

// Puts addresses in place of the names in `request`: their own if it is to `look_up`, or else any.
absl::Status ReplaceNames(v1::ConnectEndpointRequest& request, bool look_up, bool prefers_ipv6) {
  constexpr const char* kAnyAddress = "127.0.0.1";
  if (absl::StatusOr<Host> host = Host::Parse(request.remote().gid()); host.ok()) {
    if (look_up) host = ResolvePeer(*host, prefers_ipv6);
    if (!host.ok()) return InField("remote.gid", host.status());
    // A zone goes too: the endpoint's own interface is the only one that it could be.
    request.mutable_remote()->set_gid(host->address ? host->address->ToString() : kAnyAddress);
  }
  if (!request.has_listen() && !request.has_dial()) return absl::OkStatus();
  const bool listens = request.has_listen();
  std::string& text = listens ? *request.mutable_listen() : *request.mutable_dial();
  if (const size_t colon = text.rfind(':'); look_up) {
    const absl::StatusOr<SocketAddress> address = ResolveSocket(text, listens);
    if (!address.ok()) return InField(listens ? "listen" : "dial", address.status());
    text = address->ToString();
  } else if (colon != std::string::npos &&
             (IsHostName(text.substr(0, colon)) || text.find('%') < colon)) {
    text.replace(0, colon, kAnyAddress);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckConnect(const EndpointConfig& config, v1::ConnectEndpointRequest request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
  RDMAD_RETURN_IF_ERROR(ReplaceNames(request, /*look_up=*/false, false));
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

absl::Status Connector::Connect(NamedEndpoint& endpoint, v1::ConnectEndpointRequest request) const {
  const EndpointConfig& config = endpoint.requested();
  RDMAD_RETURN_IF_ERROR(endpoint.With({}, [&](Endpoint&) { return CheckTakesPeer(config); }));
  RDMAD_RETURN_IF_ERROR(CheckConnect(config, request));
  RDMAD_ASSIGN_OR_RETURN(const ConnectionState own, endpoint.connection().state());
  RDMAD_RETURN_IF_ERROR(ReplaceNames(request, /*look_up=*/true, !own.local.gid.IsIpv4()));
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

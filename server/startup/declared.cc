#include "server/startup/declared.h"

#include <spdlog/spdlog.h>

#include "dataplane/base/status.h"
#include "proto/conversions.h"
#include "server/links/connect.h"
#include "server/messages/endpoint_settings.h"

namespace rdmad {
namespace {

constexpr std::chrono::seconds kConnectAgainAfter{2};

absl::Status CheckOne(const v1::Declaration& endpoint, const DaemonSettings& settings,
                      size_t index) {
  RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", endpoint.create().name()));
  RDMAD_ASSIGN_OR_RETURN(const EndpointConfig config, ParseConfig(endpoint.create()));
  RDMAD_RETURN_IF_ERROR(EndpointRegistry::CheckRoom(settings.limits, index, config));
  RDMAD_RETURN_IF_ERROR(CheckRange("options.worker", config.worker.value_or(0), 0,
                                   settings.dataplane.cpus.size() - 1));
  return endpoint.has_connect() ? CheckConnect(config, endpoint.connect()) : absl::OkStatus();
}

// For `remote` and `dial`, which no link looks after. It ends when anyone else has taken the
// endpoint in hand.
void KeepTrying(Backend& backend, const EndpointRegistry::Handle& endpoint,
                const v1::ConnectEndpointRequest& request, Clock::duration pause,
                const absl::Status& last) {
  const absl::StatusOr<Standing> left = endpoint->pairing().standing();
  if (!left.ok()) return;
  backend.handshakes.PostAt(
      Clock::now() + pause, [&backend, &request, endpoint, last, generation = left->generation] {
        const absl::StatusOr<Standing> now = endpoint->pairing().standing();
        if (!now.ok() || now->generation != generation || !CheckFree(*now).ok()) return;
        const absl::Status connected = Connect(backend, *endpoint, request);
        if (connected.ok() || absl::IsAborted(connected)) return;
        if (connected != last)
          spdlog::warn("{}; it will be tried again", std::string(connected.message()));
        KeepTrying(backend, endpoint, request, kConnectAgainAfter, connected);
      });
}

absl::Status ConnectOne(Backend& backend, const v1::ConnectEndpointRequest& request) {
  RDMAD_ASSIGN_OR_RETURN(const auto endpoint, backend.registry.Find(request.name()));
  // Its peer may be slow to answer, or turn it down while it still holds our former self.
  if (!request.has_dial()) {
    absl::Status connected = Connect(backend, *endpoint, request);
    if (!absl::IsUnavailable(connected)) return connected;
  }
  KeepTrying(backend, endpoint, request, {}, absl::OkStatus());
  return absl::OkStatus();
}

absl::Status ForEachDeclared(const config::Document& document,
                             const std::function<absl::Status(const v1::Declaration&, int)>& step) {
  for (int i = 0; i < document.config.endpoints_size(); ++i) {
    RDMAD_RETURN_IF_ERROR(
        document.origins.Blame(document.EndpointKey(i), step(document.config.endpoints(i), i)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDeclared(const DaemonSettings& settings) {
  return ForEachDeclared(settings.document, [&](const v1::Declaration& endpoint, int index) {
    return CheckOne(endpoint, settings, index);
  });
}

absl::Status StartDeclared(Backend& backend) {
  const config::Document& document = backend.settings.document;
  RDMAD_RETURN_IF_ERROR(ForEachDeclared(document, [&](const v1::Declaration& endpoint, int) {
    return backend.registry.Create(endpoint.create().name(), *ParseConfig(endpoint.create()))
        .status();
  }));
  return ForEachDeclared(document, [&](const v1::Declaration& endpoint, int) {
    return endpoint.has_connect() ? ConnectOne(backend, endpoint.connect()) : absl::OkStatus();
  });
}

}  // namespace rdmad

#include "server/startup/declared.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "rpc/conversions.h"
#include "server/links/connector.h"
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
void KeepTrying(const Connector& connector, TaskPool& pool,
                const EndpointRegistry::Handle& endpoint, const v1::ConnectEndpointRequest& request,
                Clock::duration pause, const absl::Status& last) {
  const absl::StatusOr<ConnectionState> left = endpoint->connection().state();
  if (!left.ok()) return;
  pool.PostAt(Clock::now() + pause,
              [&connector, &pool, request, endpoint, last, generation = left->generation] {
                const absl::StatusOr<ConnectionState> now = endpoint->connection().state();
                if (!now.ok() || now->generation != generation || !CheckFree(*now).ok()) return;
                const absl::Status connected = connector.Connect(*endpoint, request);
                if (connected.ok() || absl::IsAborted(connected)) return;
                if (connected != last)
                  spdlog::warn("{}; it will be tried again", std::string(connected.message()));
                KeepTrying(connector, pool, endpoint, request, kConnectAgainAfter, connected);
              });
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

v1::KeptEndpoint::Origin OriginOf(const v1::Declaration& endpoint) {
  return endpoint.has_connect() ? v1::KeptEndpoint::DECLARED_WITH_PEER : v1::KeptEndpoint::DECLARED;
}

absl::Status ConnectPatiently(const EndpointRegistry::Handle& endpoint,
                              const v1::ConnectEndpointRequest& request, const Connector& connector,
                              TaskPool& retries) {
  // Its peer may be slow to answer, or turn it down while it still holds our former self.
  if (!request.has_dial()) {
    absl::Status connected = connector.Connect(*endpoint, request);
    if (!absl::IsUnavailable(connected) && !IsNotYet(connected)) return connected;
  }
  KeepTrying(connector, retries, endpoint, request, {}, absl::OkStatus());
  return absl::OkStatus();
}

absl::Status DeclaredEndpoints::Start(const config::Document& document) {
  Note(document);
  std::vector<std::string> made;
  absl::Status status = ForEachDeclared(document, [&](const v1::Declaration& endpoint, int) {
    if (!registry_.Find(endpoint.create().name()).ok()) made.push_back(endpoint.create().name());
    return CreateOrWait(endpoint);
  });
  if (status.ok()) {
    status = ForEachDeclared(
        document, [&](const v1::Declaration& endpoint, int) { return Connect(endpoint); });
  }
  if (status.ok()) return status;
  // Otherwise they would be kept for the next start. One that has caught a frame still is.
  for (const std::string& name : made) registry_.Delete(name, {}, false).IgnoreError();
  return status;
}

absl::Status DeclaredEndpoints::CheckRegionIsNotLate(const v1::Declaration& endpoint,
                                                     const std::vector<v1::Declaration>& waiting) {
  const std::string& region = endpoint.create().region().name();
  if (region.empty() || ParseConfig(endpoint.create())->region->size_bytes != 0)
    return absl::OkStatus();
  for (const v1::Declaration& other : waiting) {
    if (other.create().region().name() != region) continue;
    return NotYet(
        absl::NotFoundError(absl::StrFormat("its region %s comes with %s, which is waiting",
                                            Quote(region), Quote(other.create().name()))));
  }
  return absl::OkStatus();
}

absl::Status DeclaredEndpoints::CreateOrWait(const v1::Declaration& endpoint) {
  // Its former self may be waiting already.
  absl::Status made = registry_.waiting().Find(endpoint.create().name())
                          ? NotYet(absl::UnavailableError(""))
                          : registry_.Create(endpoint.create(), OriginOf(endpoint)).status();
  if (absl::IsNotFound(made)) {
    std::vector<v1::Declaration> waiting;
    for (const auto& [name, other] : in_force_) {
      if (registry_.waiting().Find(name)) waiting.push_back(other);
    }
    if (absl::Status late = CheckRegionIsNotLate(endpoint, waiting); !late.ok()) made = late;
  }
  if (!IsNotYet(made)) return made;
  Wait(endpoint, made);
  return absl::OkStatus();
}

void DeclaredEndpoints::Wait(const v1::Declaration& endpoint, const absl::Status& why) {
  registry_.waiting().Add(endpoint.create().name(), why, [this, endpoint] {
    RDMAD_RETURN_IF_ERROR(registry_.Create(endpoint.create(), OriginOf(endpoint)).status());
    return Connect(endpoint);
  });
}

absl::Status DeclaredEndpoints::Connect(const v1::Declaration& endpoint) const {
  if (!endpoint.has_connect() || registry_.waiting().Find(endpoint.create().name()))
    return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const auto found, registry_.Find(endpoint.create().name()));
  RDMAD_ASSIGN_OR_RETURN(const ConnectionState now, found->connection().state());
  // It has come back only for its pending frames.
  if (now.state == EndpointState::kStopped) return absl::OkStatus();
  return ConnectPatiently(found, endpoint.connect(), connector_, retries_);
}

void DeclaredEndpoints::Note(const config::Document& document) {
  in_force_.clear();
  for (const v1::Declaration& endpoint : document.config.endpoints()) {
    in_force_[endpoint.create().name()] = endpoint;
  }
}

}  // namespace rdmad

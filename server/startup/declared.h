// The endpoints that the configuration declares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/endpoints/endpoint_registry.h"
#include "server/links/connector.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

// Without making any.
absl::Status CheckDeclared(const DaemonSettings& settings);

v1::KeptEndpoint::Origin OriginOf(const v1::Declaration& endpoint);

// Connects it. A peer that does not answer yet is no error: it is tried until it does, on
// `retries`, which `connector` must outlive.
absl::Status ConnectPatiently(const EndpointRegistry::Handle& endpoint,
                              const v1::ConnectEndpointRequest& request, const Connector& connector,
                              TaskPool& retries);

// Makes the daemon's endpoints match its configuration. For one thread at a time.
class DeclaredEndpoints {
 public:
  DeclaredEndpoints(EndpointRegistry& registry, const Connector& connector, TaskPool& retries)
      : registry_(registry), connector_(connector), retries_(retries) {}

  // Creates those that have not been brought back, and connects all. One that needs what the host
  // may yet get is left to wait.
  absl::Status Start(const config::Document& document);
  // Touches only those that differ from the last document. If one then cannot be made, it goes back
  // to that.
  absl::StatusOr<v1::ReloadResponse> Reload(const config::Document& document, bool force);

 private:
  struct Plan;

  absl::StatusOr<Plan> MakePlan(const config::Document& document, bool force) const;
  absl::Status Carry(const config::Document& document, Plan& plan, bool force);
  void GoBack(const Plan& plan);
  // Fails if it only names a region that one of `waiting` is to make.
  static absl::Status CheckRegionIsNotLate(const v1::Declaration& endpoint,
                                           const std::vector<v1::Declaration>& waiting);
  absl::Status CreateOrWait(const v1::Declaration& endpoint);
  void Wait(const v1::Declaration& endpoint, const absl::Status& why);
  absl::Status Connect(const v1::Declaration& endpoint) const;
  void Note(const config::Document& document);

  EndpointRegistry& registry_;
  const Connector& connector_;
  TaskPool& retries_;
  std::map<std::string, v1::Declaration> in_force_;
};

}  // namespace rdmad

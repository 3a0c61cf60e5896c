#include "server/services/diagnose.h"

#include <thread>

#include "base/status.h"
#include "diagnosis/endpoint.h"

namespace rdmad {
namespace {

absl::StatusOr<diagnosis::Observation> Observe(NamedEndpoint& named) {
  EndpointStatus status;
  EndpointStats stats;
  RDMAD_RETURN_IF_ERROR(named.With({}, [&](Endpoint& endpoint) {
    status = endpoint.status();
    stats = endpoint.stats();
    return absl::OkStatus();
  }));
  return diagnosis::Observation::Of(std::move(status), std::move(stats),
                                    named.connection().report());
}

}  // namespace

absl::StatusOr<v1::Diagnosis> DiagnoseEndpoint(const EndpointRegistry& registry,
                                               const std::string& name) {
  if (const auto waiting = registry.waiting().Find(name))
    return diagnosis::DiagnoseWaiting(waiting->error());
  RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry.Find(name));
  RDMAD_ASSIGN_OR_RETURN(diagnosis::Observation before, Observe(*endpoint));
  std::this_thread::sleep_for(diagnosis::Watch::kLength);
  RDMAD_ASSIGN_OR_RETURN(diagnosis::Observation now, Observe(*endpoint));
  // A move starts the counts afresh.
  if (now.status.local.qpn != before.status.local.qpn) before.stats = now.stats;
  return diagnosis::DiagnoseEndpoint({std::move(before), std::move(now)});
}

}  // namespace rdmad

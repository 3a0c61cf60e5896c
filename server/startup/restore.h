#pragma once

#include <functional>
#include <vector>

#include "server/endpoints/endpoint_registry.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

// Brings back the endpoints that an earlier daemon has left, and returns what connects them again.
// One that cannot be brought back whole is logged, and keeps its files. `start_declared` is called
// on the way, so that no endpoint that a call has made takes what the configuration needs.
absl::StatusOr<std::vector<v1::ConnectEndpointRequest>> RestoreEndpoints(
    Dataplane& dataplane, const DaemonSettings& settings, EndpointRegistry& registry,
    const std::function<absl::Status()>& start_declared);

// Logs what stopped daemons of other names or users have left.
void WarnOfOtherFolders(const state::Path& shm_dir, const state::Path& own);

}  // namespace rdmad

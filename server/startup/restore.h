#pragma once

#include <functional>

#include "server/endpoints/endpoint_registry.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

using Reconnect = std::function<void(const v1::ConnectEndpointRequest&)>;

// Brings back the endpoints that an earlier daemon has left, and has `reconnect` connect them
// again. One that cannot be brought back whole is logged, and keeps its files; if it lacks only
// what the host may yet get, it waits for that. `start_declared` is called on the way, so that no
// endpoint that a call has made takes what the configuration needs.
absl::Status RestoreEndpoints(Dataplane& dataplane, const DaemonSettings& settings,
                              EndpointRegistry& registry,
                              const std::function<absl::Status()>& start_declared,
                              Reconnect reconnect);

// Logs what stopped daemons of other names or users have left.
void WarnOfOtherFolders(const state::Path& shm_dir, const state::Path& own);

}  // namespace rdmad

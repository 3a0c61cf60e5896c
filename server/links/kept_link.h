#pragma once

#include "rdmad/v1/control.pb.h"
#include "server/endpoints/named_endpoint.h"
#include "server/links/peer_daemon.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

// Connects `endpoint` to the one that `request.peer()` names, and gives it a link that keeps the
// two connected. That works on `pool`, which must outlive every call to `daemon`.
absl::Status ConnectToPeer(NamedEndpoint& endpoint, std::shared_ptr<PeerDaemon> daemon,
                           const v1::ConnectEndpointRequest& request, TaskPool& pool);

}  // namespace rdmad

#pragma once

#include "server/endpoints/endpoint_events.h"
#include "server/endpoints/endpoint_registry.h"
#include "server/links/peer_daemon.h"
#include "server/services/access.h"
#include "server/startup/daemon_settings.h"
#include "server/streams/stream_pump.h"
#include "server/task_pool.h"

namespace rdmad {

// What the services of every listener work on. Each member uses those above it, and is destroyed
// before them.
struct Backend {
  Backend(DaemonSettings checked, std::unique_ptr<Dataplane> started,
          std::unique_ptr<StreamPump> started_pump, std::unique_ptr<PeerDirectory> directory)
      : settings(std::move(checked)),
        dataplane(std::move(started)),
        peers(std::move(directory)),
        pump(std::move(started_pump)) {}

  const DaemonSettings settings;
  CallQuotas quotas{settings.limits.streams};
  const std::unique_ptr<Dataplane> dataplane;
  const std::unique_ptr<PeerDirectory> peers;
  EndpointEvents events;
  const std::unique_ptr<StreamPump> pump;
  EndpointRegistry registry{*dataplane, events, *pump, settings.limits};

  // Apart, so that a slow change cannot hide the daemon's state, and a peer that is down holds up
  // nothing but other handshakes.
  TaskPool links{"rdmad-link", 8};
  TaskPool queries{"rdmad-query", 2};
  TaskPool diagnoses{"rdmad-doctor", 2};
  TaskPool changes{"rdmad-change", 8};
  TaskPool handshakes{"rdmad-dial", 8};
  TaskPool sends{"rdmad-send", 2};
};

}  // namespace rdmad

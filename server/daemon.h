#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "dataplane/dataplane.h"
#include "proto/channel.h"

namespace rdmad {

// A running daemon: the data plane and the gRPC server in front of it. The destructor ends every
// call, deletes every endpoint and stops.
class Daemon {
 public:
  struct Config {
    Target listen;
    // For the Peer service alone.
    std::optional<Target> peer_listen;
    bool insecure = false;
    Dataplane::Config dataplane;
  };

  static absl::StatusOr<std::unique_ptr<Daemon>> Start(const Config& config);
  virtual ~Daemon() = default;

  // With the port that was picked, if 0 was asked for.
  virtual const Target& address() const = 0;
  // The same, if there is no listener for peers alone.
  virtual const Target& peer_address() const = 0;
};

}  // namespace rdmad

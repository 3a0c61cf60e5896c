#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

// A running daemon: the data plane and the servers in front of it. The destructor ends every call,
// deletes every endpoint and stops.
class Daemon {
 public:
  // It listens only once the declared endpoints are there.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(DaemonSettings settings);
  virtual ~Daemon() = default;

  // These two have the ports that were picked, where 0 was asked for.
  virtual std::vector<ListenerSettings> listeners() const = 0;
  virtual std::optional<Target> metrics_address() const = 0;
};

}  // namespace rdmad

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

// A running daemon: the data plane and the servers in front of it. The destructor lets the readers
// finish, ends every call, keeps or deletes every endpoint, and stops.
class Daemon {
 public:
  // Gives the settings as they are now, or says why they cannot be read again.
  using Reread = std::function<absl::StatusOr<DaemonSettings>()>;

  // It listens only once the declared endpoints, and those of the last daemon, are there.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(DaemonSettings settings, Reread reread);
  virtual ~Daemon() = default;

  // See Control.Reload. It logs what it has done.
  virtual absl::StatusOr<v1::ReloadResponse> Reload(bool force) = 0;

  // These two have the ports that were picked, where 0 was asked for.
  virtual std::vector<ListenerSettings> listeners() const = 0;
  virtual std::optional<Target> metrics_address() const = 0;
};

}  // namespace rdmad

// The daemon's own settings, checked, from flags and the configuration.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "config/reader.h"
#include "dataplane/dataplane.h"
#include "rpc/channel.h"
#include "server/connections/access.h"
#include "server/runtime/limits.h"

namespace rdmad {

struct ListenerSettings {
  Target address;
  Role role = v1::Config::FULL;
  bool has_tls = false;
  // Whether callers are admitted by their user: on loopback, if no certificate is asked for.
  bool goes_by_user = false;
};

struct DaemonSettings {
  // Those for peers alone come last.
  std::vector<ListenerSettings> listeners;
  std::optional<Target> metrics;
  std::optional<Tls> tls;
  UserRoles users;
  Limits limits;
  Dataplane::Config dataplane;
  // The roles, the log and the endpoints are taken from here.
  config::Document document;
  // Without one, no endpoint can have been taken out of it.
  bool has_file = false;
};

// Checks all that needs no port or device.
absl::StatusOr<DaemonSettings> CheckSettings(config::Document document);

// The keys that differ, and that a reload cannot apply.
std::vector<std::string> KeysThatNeedRestart(const DaemonSettings& running,
                                             const DaemonSettings& wanted);

}  // namespace rdmad

#pragma once

#include <sys/types.h>

#include <optional>

#include "absl/status/status.h"
#include "proto/channel.h"

namespace rdmad {

// Refuses an address that another host could reach. `cure` is what to do besides --insecure.
absl::Status CheckIsLocal(const Target& target, std::string_view cure);

// gRPC itself would not say why a bind fails, and would take over a Unix socket that another daemon
// is serving.
absl::Status CheckCanListen(const Target& target);

// For a socket that was made with no access for its group.
absl::Status OpenSocketToGroup(const Target& target, std::optional<gid_t> group);

}  // namespace rdmad

#pragma once

#include "absl/status/status.h"
#include "proto/channel.h"

namespace rdmad {

// Whether the daemon may and can listen on `target`. Unless `insecure`, only this host may be able
// to reach it. gRPC itself would not say why a bind fails, and would take over a Unix socket that
// another daemon is serving.
absl::Status CheckListener(const Target& target, bool insecure);

}  // namespace rdmad

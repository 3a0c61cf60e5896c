// Asks the kernel which user has the other end of a connection on this host.
#pragma once

#include <sys/types.h>

#include "absl/status/statusor.h"

namespace rdmad {

absl::StatusOr<uid_t> UnixPeerOwner(int connection);

// Fails for an end that is in another network namespace, or that no process has open any more.
absl::StatusOr<uid_t> TcpPeerOwner(int connection);

}  // namespace rdmad

#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "base/unique_fd.h"
#include "rpc/channel.h"

namespace rdmad {

// Whether no other host could reach it.
absl::StatusOr<bool> IsLocal(const Target& target);
// Refuses one that is not. `cure` is what to do besides --insecure.
absl::Status CheckIsLocal(const Target& target, std::string_view cure);

// Whether the address is free. Changes nothing.
absl::Status CheckCanListen(const Target& target);

// A socket for each address of the target, whose port is filled in if it was 0. A Unix socket is
// for this user and `group`, and its file is the caller's to remove.
absl::StatusOr<std::vector<UniqueFd>> Listen(Target& target, std::optional<gid_t> group);

}  // namespace rdmad

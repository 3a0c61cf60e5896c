#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/status.h"

namespace rdmad {

// For what std::thread throws if the system has no more.
inline absl::Status NoThreadError(const std::system_error& error) {
  return SystemError(error.code().value() == EAGAIN ? ENOMEM : error.code().value(),
                     "cannot start a thread",
                     "raise the limit on them (ulimit -u, TasksMax=, or --pids-limit)");
}

template <typename Body>
absl::StatusOr<std::thread> StartThread(Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    return NoThreadError(error);
  }
}

}  // namespace rdmad

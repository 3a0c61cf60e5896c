#pragma once

#include <unistd.h>

#include "absl/status/status.h"

namespace rdmad::cli {

// For a command whose standard input or output is raw bytes.
inline absl::Status CheckNoTerminal(int fd) {
  if (isatty(fd) == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fd == STDIN_FILENO ? "the bytes come from standard input, which is a terminal; add < FILE"
                         : "the bytes go to standard output, which is a terminal; add > FILE");
}

}  // namespace rdmad::cli

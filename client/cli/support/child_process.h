#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace rdmad::cli {

// A program that this one has started, with its output and errors on one pipe. It gets SIGTERM when
// this object or the thread that made it ends, however that happens.
class ChildProcess {
 public:
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::vector<std::string> arguments);
  ~ChildProcess() { Stop().IgnoreError(); }

  pid_t pid() const { return pid_; }

  // Reads until a line has `prefix`, and returns the rest of that line.
  absl::StatusOr<std::string> AwaitLine(std::string_view prefix);
  // Waits for the end. If that is not a success, the error has what the program printed.
  absl::Status Wait();
  // Asks for the end, and waits for it.
  absl::Status Stop();

 private:
  ChildProcess(std::string program, pid_t pid, UniqueFd output)
      : program_(std::move(program)), pid_(pid), output_(std::move(output)) {}

  // Returns false at the end of the output.
  bool ReadMore();

  const std::string program_;
  const pid_t pid_;
  const UniqueFd output_;
  std::string printed_;
  bool reaped_ = false;
};

}  // namespace rdmad::cli

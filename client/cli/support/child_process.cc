#include "client/cli/support/child_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::cli {
namespace {

// As a shell reports a program that it cannot run.
constexpr int kCannotRun = 127;

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::vector<std::string> arguments) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  UniqueFd read_end(ends[0]);
  const UniqueFd write_end(ends[1]);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  // posix_spawn cannot ask for a signal at the parent's death.
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return SystemError(errno, "cannot start " + Quote(arguments[0]));
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(write_end.get(), STDOUT_FILENO);
    dup2(write_end.get(), STDERR_FILENO);
    if (getppid() == parent) execvp(argv[0], argv.data());
    _exit(kCannotRun);
  }
  return std::unique_ptr<ChildProcess>(new ChildProcess(arguments[0], pid, std::move(read_end)));
}

bool ChildProcess::ReadMore() {
  std::array<char, 4096> buffer{};
  const ssize_t size = TEMP_FAILURE_RETRY(read(output_.get(), buffer.data(), buffer.size()));
  if (size > 0) printed_.append(buffer.data(), size);
  return size > 0;
}

absl::StatusOr<std::string> ChildProcess::AwaitLine(std::string_view prefix) {
  do {
    const size_t start = printed_.find(prefix);
    if (const size_t end = printed_.find('\n', start); end != std::string::npos) {
      return printed_.substr(start + prefix.size(), end - start - prefix.size());
    }
  } while (ReadMore());
  RDMAD_RETURN_IF_ERROR(Wait());
  return absl::InternalError(Quote(program_) + " ended without printing " + Quote(prefix));
}

absl::Status ChildProcess::Wait() {
  if (std::exchange(reaped_, true)) return absl::OkStatus();
  while (ReadMore()) {
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  if (status == 0) return absl::OkStatus();
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCannotRun && printed_.empty()) {
    return absl::NotFoundError("cannot run " + Quote(program_));
  }
  return absl::InternalError(absl::StrFormat(
      "%s ended with %s %d: %s", Quote(program_), WIFEXITED(status) ? "status" : "signal",
      WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
      Printable(absl::StrReplaceAll(ToAbsl(Trim(printed_)), {{"\n", " | "}}))));
}

absl::Status ChildProcess::Stop() {
  if (!reaped_) kill(pid_, SIGTERM);
  return Wait();
}

}  // namespace rdmad::cli

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/version.h"
#include "rpc/grpc_setup.h"
#include "server/daemon.h"
#include "server/logging/logging.h"
#include "server/startup/declared.h"
#include "server/startup/flags.h"
#include "server/startup/service_manager.h"

namespace rdmad {
namespace {

constexpr int kUsageError = 2;

void Declare(CLI::App& app, const DaemonFlag& flag) {
  if (*flag.value_name == '\0') {
    app.add_flag(flag.name)->description(flag.help)->disable_flag_override();
    return;
  }
  CLI::Option& option =
      *app.add_option(flag.name)->description(flag.help)->type_name(flag.value_name);
  if (flag.repeatable) option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

FlagValues ValuesOf(const CLI::App& app) {
  FlagValues values;
  for (const DaemonFlag& flag : DaemonFlags()) {
    if (app.count(flag.name) > 0) values[flag.name] = app.get_option(flag.name)->results();
  }
  return values;
}

absl::StatusOr<DaemonSettings> SettingsOf(const FlagValues& values) {
  RDMAD_ASSIGN_OR_RETURN(config::Document document, ApplyFlags(values));
  RDMAD_ASSIGN_OR_RETURN(DaemonSettings settings, CheckSettings(std::move(document)));
  settings.has_file = values.contains("--config");
  RDMAD_RETURN_IF_ERROR(CheckDeclared(settings));
  return settings;
}

absl::StatusOr<DaemonSettings> Reread(const FlagValues& values) {
  if (!values.contains("--config")) {
    return absl::FailedPreconditionError(
        "rdmad was started without --config, so there is no file to read");
  }
  // A pipe would now be empty, which would mean no endpoints.
  const std::string& path = values.at("--config").front();
  if (std::error_code error;
      std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    return absl::FailedPreconditionError(Quote(path) +
                                         " is no plain file, so it cannot be read again");
  }
  return SettingsOf(values);
}

// Sockets and pinned slots are what the daemon is for, so it takes all that it is allowed.
void RaiseSoftLimits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(resource, &limit);
    }
  }
}

// Before any thread starts, so that only sigwait sees them.
sigset_t BlockSignals(bool hangup_reloads) {
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  // Unless nohup has asked otherwise.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN || hangup_reloads) {
    std::signal(SIGHUP, SIG_DFL);
    sigaddset(&stop_signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return stop_signals;
}

// Standard output may be a pipe that the log has filled. Returns false if a signal comes first.
bool AwaitOutput(const sigset_t& stop_signals) {
  const UniqueFd signals(signalfd(-1, &stop_signals, SFD_CLOEXEC));
  std::array<pollfd, 2> watched = {{{STDOUT_FILENO, POLLOUT, 0}, {signals.get(), POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) {
  }
  return watched[0].revents != 0;
}

// Scripts wait for these lines, and read the ports from them.
void Announce(const Daemon& daemon) {
  for (const ListenerSettings& listener : daemon.listeners()) {
    std::cout << (listener.role == v1::Config::PEER ? "rdmad takes peers on "
                                                    : "rdmad is listening on ")
              << listener.address.ToString() << "\n";
  }
  if (const std::optional<Target> metrics = daemon.metrics_address()) {
    std::cout << "rdmad serves metrics on " << metrics->ToString() << "\n";
  }
  std::cout.flush();
}

absl::Status Serve(const DaemonSettings& settings, const FlagValues& values,
                   const sigset_t& signals) {
  RaiseSoftLimits();
  RDMAD_ASSIGN_OR_RETURN(const auto daemon,
                         Daemon::Start(settings, [&] { return Reread(values); }));
  spdlog::info("workers are pinned to CPUs {}", absl::StrJoin(settings.dataplane.cpus, ","));
  if (AwaitOutput(signals)) Announce(*daemon);
  NotifyServiceManager("READY=1");

  int signal = 0;
  while (sigwait(&signals, &signal) == 0 && signal == SIGHUP && values.contains("--config")) {
    daemon->Reload(/*force=*/false).IgnoreError();
  }
  NotifyServiceManager("STOPPING=1");
  spdlog::info("stopping on SIG{}", sigabbrev_np(signal));
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app("rdmad owns RDMA queue pairs, and serves them over gRPC.", "rdmad");
  app.set_version_flag("--version", "rdmad " + std::string(kVersion), "Print the version");
  for (const DaemonFlag& flag : DaemonFlags()) Declare(app, flag);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "rdmad: " << Printable(error.what()) << "; see rdmad --help\n";
    return kUsageError;
  }

  const FlagValues values = ValuesOf(app);
  const absl::StatusOr<DaemonSettings> settings = SettingsOf(values);
  if (!settings.ok()) {
    std::cerr << "rdmad: " << settings.status().message() << "\n";
    return kUsageError;
  }
  if (app.count("--check") > 0) {
    std::cout << "the settings are valid; listeners: " << settings->listeners.size()
              << ", endpoints: " << settings->document.config.endpoints_size() << "\n";
    return 0;
  }

  const sigset_t signals = BlockSignals(values.contains("--config"));
  // Otherwise libibverbs keeps the objects of a NIC that has been unplugged.
  setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", /*replace=*/0);
  SkipDeadlockSearch();
  StartLogging(settings->document.config.log());
  const absl::Status served = Serve(*settings, values, signals);
  if (!served.ok()) spdlog::error("{}", std::string(served.message()));
  const int status = served.ok() ? 0 : 1;
  if (!StopLogging()) std::_Exit(status);
  return status;
}

}  // namespace
}  // namespace rdmad

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag or no memory would throw.
int main(int argc, char** argv) { return rdmad::Main(argc, argv); }

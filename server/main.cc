#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstring>
#include <iostream>

#include "absl/strings/str_join.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/grpc_setup.h"
#include "server/cpu_list.h"
#include "server/daemon.h"

namespace rdmad {
namespace {

constexpr int kUsageError = 2;

struct Flags {
  std::string listen{kDefaultTarget};
  std::optional<std::string> peer_listen;
  bool insecure = false;
  std::string cpus = absl::StrJoin(DefaultCpus(), ",");
  std::string spin = FormatDuration(Dataplane::Config().spin);
  std::string shm_dir = "/dev/shm";
  std::string socket_buffer = FormatBytes(Dataplane::Config().socket_buffer_bytes);
};

void DeclareFlags(CLI::App& app, Flags& flags) {
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", flags.listen, "Where gRPC listens; port 0 picks a free one")
      ->type_name("HOST:PORT|unix:PATH");
  app.add_option("--peer-listen", flags.peer_listen,
                 "Another listener, only for other daemons' handshakes")
      ->type_name("HOST:PORT|unix:PATH");
  app.add_flag("--insecure", flags.insecure,
               "Allow an address other than loopback, with no authentication");
  app.add_option("--cpus", flags.cpus, "One worker is pinned to each, like 2,4-7")
      ->type_name("LIST");
  app.add_option("--spin", flags.spin, "How long an idle worker polls before it sleeps")
      ->type_name("DURATION");
  app.add_option("--shm-dir", flags.shm_dir, "The folder on tmpfs that slots and regions go under")
      ->type_name("DIR");
  app.add_option("--socket-buffer", flags.socket_buffer,
                 "For the soft engine; net.core.rmem_max and wmem_max cap it")
      ->type_name("BYTES");
}

template <typename T>
absl::StatusOr<T> InFlag(std::string_view flag, absl::StatusOr<T> parsed) {
  return parsed.ok() ? std::move(parsed) : WithContext(flag, parsed.status());
}

absl::StatusOr<Daemon::Config> ParseFlags(const Flags& flags) {
  Daemon::Config config{.insecure = flags.insecure, .dataplane = {.shm_dir = flags.shm_dir}};
  RDMAD_ASSIGN_OR_RETURN(config.listen, InFlag("--listen", Target::Parse(flags.listen)));
  RDMAD_ASSIGN_OR_RETURN(config.dataplane.cpus, InFlag("--cpus", ParseCpuList(flags.cpus)));
  RDMAD_ASSIGN_OR_RETURN(config.dataplane.spin, InFlag("--spin", ParseDuration(flags.spin)));
  if (flags.peer_listen) {
    RDMAD_ASSIGN_OR_RETURN(config.peer_listen,
                           InFlag("--peer-listen", Target::Parse(*flags.peer_listen)));
  }
  RDMAD_ASSIGN_OR_RETURN(const uint64_t buffer_bytes,
                         InFlag("--socket-buffer", ParseBytes(flags.socket_buffer)));
  RDMAD_RETURN_IF_ERROR(CheckRange("--socket-buffer", buffer_bytes, 16 << 10, 1 << 30));
  config.dataplane.socket_buffer_bytes = static_cast<int>(buffer_bytes);
  if (flags.shm_dir.empty()) {
    return absl::InvalidArgumentError("--shm-dir is empty; name a folder on tmpfs");
  }
  return config;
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

absl::Status Serve(const Daemon::Config& config) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  // Unless nohup has asked otherwise.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
    std::signal(SIGHUP, SIG_DFL);
    sigaddset(&stop_signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  RaiseSoftLimits();
  SkipDeadlockSearch();
  // A slow terminal must not hold up the streams.
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("rdmad"));

  RDMAD_ASSIGN_OR_RETURN(const auto daemon, Daemon::Start(config));
  spdlog::info("workers are pinned to CPUs {}", absl::StrJoin(config.dataplane.cpus, ","));
  // Scripts wait for this line, and read the port from it.
  std::cout << "rdmad is listening on " << daemon->address().ToString() << std::endl;
  if (config.peer_listen) {
    std::cout << "rdmad takes peers on " << daemon->peer_address().ToString() << std::endl;
  }

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping on SIG{}", sigabbrev_np(signal));
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app("rdmad owns RDMA queue pairs, and serves them over gRPC.", "rdmad");
  Flags flags;
  DeclareFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    std::cerr << "rdmad: " << Printable(error.what()) << "; see rdmad --help\n";
    return kUsageError;
  }

  const absl::StatusOr<Daemon::Config> config = ParseFlags(flags);
  const absl::Status status = config.ok() ? Serve(*config) : config.status();
  spdlog::shutdown();
  if (status.ok()) return 0;
  std::cerr << "rdmad: " << status.message() << "\n";
  return config.ok() ? 1 : kUsageError;
}

}  // namespace
}  // namespace rdmad

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag or no memory would throw.
int main(int argc, char** argv) { return rdmad::Main(argc, argv); }

// Prints the manual pages and the shell's completion from the programs' own tables of flags, so
// that neither can fall behind.
//
// Usage: describe rdmad.1|rdmactl.1|completion
#include <iostream>

#include "client/cli/program.h"
#include "packaging/describe/program.h"
#include "server/startup/flags.h"

namespace rdmad::packaging {
namespace {

Program Daemon() {
  Program daemon{.name = "rdmad",
                 .summary = "own RDMA queue pairs, and serve them over gRPC",
                 .description = R"(.B rdmad
connects queue pairs to FPGAs, cameras and other hosts, and hands the frames that arrive to other
programs. It drives RDMA devices through libibverbs. Where there is none, it speaks RoCE v2 on a
UDP socket.
.PP
It stays in the foreground, logs to standard error, and tells systemd when it is ready. SIGTERM,
SIGINT or SIGHUP deletes every endpoint and ends it. The Debian package's service reads
.IR /etc/rdmad/rdmad.yaml .
)"};
  for (const DaemonFlag& flag : DaemonFlags()) {
    daemon.flags.push_back({.name = flag.name, .value_name = flag.value_name, .help = flag.help});
  }
  return daemon;
}

Program Control(cli::Globals& globals) {
  return {.name = "rdmactl",
          .summary = "drive an rdmad",
          .description = R"(.B rdmactl
creates and connects endpoints, reads, records and sends their frames, and says why nothing arrives.
To see it work with no hardware, run
.BR "rdmactl demo" .
.PP
Numbers may be hex, sizes may have a unit (4KiB, 1GB), and durations must (640us).
)",
          .flags = cli::GlobalFlags(globals),
          .commands = cli::AllCommands()};
}

int Describe(std::string_view what) {
  cli::Globals globals;
  const std::vector<Program> programs = {Daemon(), Control(globals)};
  std::string text = what == "completion" ? CompletionTables(programs) : "";
  for (const Program& program : programs) {
    if (what == program.name + ".1") text = ManualPage(program);
  }
  if (text.empty()) {
    std::cerr << "describe: give rdmad.1, rdmactl.1 or completion\n";
    return 2;
  }
  return std::cout << text << std::flush ? 0 : 1;
}

}  // namespace
}  // namespace rdmad::packaging

int main(int argc, char** argv) { return rdmad::packaging::Describe(argc == 2 ? argv[1] : ""); }

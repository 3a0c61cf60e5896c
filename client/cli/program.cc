#include "client/cli/program.h"

#include <algorithm>
#include <cstdlib>

#include "client/cli/commands/commands.h"
#include "client/cli/support/flags.h"

namespace rdmad::cli {

std::string DefaultServer() {
  const char* const variable = std::getenv("RDMAD_SERVER");
  return variable != nullptr && *variable != '\0' ? variable : std::string(kDefaultTarget);
}

std::vector<Flag> GlobalFlags(Globals& globals) {
  return {
      {"--server", "HOST:PORT|unix:PATH",
       "The daemon (default: RDMAD_SERVER, or else " + std::string(kDefaultTarget) +
           "); `top` and `view` take several",
       [&](const std::string& target) {
         if (std::ranges::count(globals.servers, target) == 0) globals.servers.push_back(target);
         return absl::OkStatus();
       },
       /*required=*/false, /*repeatable=*/true},
      Switch("--json", "Print JSON, one line per message", [&] { globals.json = true; }),
      DurationFlag(
          "--timeout",
          "For each answer that waits on no peer (default: 120s; for `top` and `view`, 10s)",
          [&](auto timeout) { globals.timeout = timeout; }),
      PathFlag("--tls-ca", "Use TLS, and trust this authority",
               [&](auto& path) { globals.tls.ca = path; }),
      PathFlag("--tls-cert", "Use TLS, and show this certificate",
               [&](auto& path) { globals.tls.cert = path; }),
      PathFlag("--tls-key", "Its key", [&](auto& path) { globals.tls.key = path; }),
  };
}

std::vector<Command> AllCommands() {
  std::vector<Command> commands = EndpointCommands();
  std::ranges::move(RegionCommands(), std::back_inserter(commands));
  commands.insert(commands.end(),
                  {WatchCommand(),    SendCommand(),    RecordCommand(),   InspectCommand(),
                   ReplayCommand(),   ConvertCommand(), MendCommand(),     LeftoversCommand(),
                   ReloadCommand(),   PushCommand(),    CatCommand(),      PingpongCommand(),
                   ProfilesCommand(), DoctorCommand(),  SelftestCommand(), SniffCommand(),
                   TopCommand(),      ViewCommand(),    DemoCommand(),     VersionCommand()});
  return commands;
}

}  // namespace rdmad::cli

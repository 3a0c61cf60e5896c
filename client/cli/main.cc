#include <CLI/CLI.hpp>
#include <iostream>

#include "client/cli/command.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"
#include "proto/channel.h"
#include "proto/grpc_setup.h"

namespace rdmad::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;

int Fail(int exit_code, std::string_view message) {
  std::cerr << "rdmactl: " << Printable(message) << "\n";
  return exit_code;
}

void Declare(CLI::App& app, const Command& command) {
  CLI::App& parser = *app.add_subcommand(command.name, command.help);
  for (const Flag& flag : command.flags) {
    if (flag.value_name.empty()) {
      parser.add_flag(flag.name, flag.help)->disable_flag_override();
      continue;
    }
    CLI::Option& option = *parser.add_option(flag.name)->description(flag.help);
    option.type_name(flag.value_name)->required(flag.required);
    if (flag.repeatable) option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

absl::Status ApplyFlags(const CLI::App& parser, const Command& command) {
  for (const Flag& flag : command.flags) {
    for (const std::string& value : parser.get_option(flag.name)->results()) {
      if (absl::Status set = flag.set(value); !set.ok()) return WithContext(flag.name, set);
    }
  }
  return absl::OkStatus();
}

struct GlobalFlags {
  std::string server{kDefaultTarget};
  bool json = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};

void DeclareGlobal(CLI::App& app, GlobalFlags& flags) {
  app.add_option("--server", flags.server, "The daemon")
      ->type_name("HOST:PORT|unix:PATH")
      ->capture_default_str();
  app.add_flag("--json", flags.json, "Print JSON, one line per message");
  app.add_option("--tls-ca", flags.tls_ca, "Use TLS, and trust this authority")->type_name("FILE");
  app.add_option("--tls-cert", flags.tls_cert, "Use TLS, and show this certificate")
      ->type_name("FILE");
  app.add_option("--tls-key", flags.tls_key, "Its key")->type_name("FILE");
  // Lets these stand after the command too.
  app.fallthrough();
}

int Run(const CLI::App& parser, const Command& command, const GlobalFlags& flags) {
  if (const absl::Status applied = ApplyFlags(parser, command); !applied.ok()) {
    return Fail(kUsageError, std::string(applied.message()));
  }
  const auto client = Client::Create(flags.server, {flags.tls_ca, flags.tls_cert, flags.tls_key});
  if (!client.ok()) return Fail(kUsageError, std::string(client.status().message()));
  const absl::Status status = command.run({.client = **client, .json = flags.json});
  if (!std::cout.flush()) return Fail(kFailure, "cannot write to standard output");
  return status.ok() ? 0 : Fail(kFailure, std::string(status.message()));
}

int Main(int argc, char** argv) {
  SkipDeadlockSearch();
  std::vector<Command> commands = EndpointCommands();
  std::ranges::move(RegionCommands(), std::back_inserter(commands));
  commands.insert(commands.end(), {WatchCommand(), SendCommand(), RecordCommand(), InspectCommand(),
                                   ReplayCommand(), PushCommand(), CatCommand(), PingpongCommand(),
                                   DoctorCommand(), SniffCommand(), TopCommand(), DemoCommand()});

  CLI::App app("rdmactl drives an rdmad. Numbers may be hex, and sizes may be like 4KiB.",
               "rdmactl");
  GlobalFlags flags;
  DeclareGlobal(app, flags);
  app.require_subcommand(0, 1);
  for (const Command& command : commands) Declare(app, command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> given = app.get_subcommands();
    return Fail(kUsageError, std::string(error.what()) + "; see rdmactl " +
                                 (given.empty() ? "" : given.front()->get_name() + " ") + "--help");
  }
  for (const Command& command : commands) {
    const CLI::App& parser = *app.get_subcommand(command.name);
    if (parser.parsed()) return Run(parser, command, flags);
  }
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace rdmad::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag or no memory would throw.
int main(int argc, char** argv) { return rdmad::cli::Main(argc, argv); }

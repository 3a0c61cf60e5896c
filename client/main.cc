#include <CLI/CLI.hpp>
#include <iostream>

#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "client/cli/program.h"
#include "client/cli/support/field_flags.h"
#include "rpc/grpc_setup.h"

namespace rdmad::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kUsageError = 2;
constexpr int kIncomplete = 3;

int Fail(int exit_code, std::string_view message) {
  std::cerr << "rdmactl: " << Printable(message) << "\n";
  return exit_code;
}

void Declare(CLI::App& parser, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    if (flag.value_name.empty()) {
      parser.add_flag(flag.name, flag.help)->disable_flag_override();
      continue;
    }
    CLI::Option& option = *parser.add_option(flag.name)->description(flag.help);
    option.type_name(flag.value_name)->required(flag.required);
    if (flag.repeatable) option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

absl::Status Apply(const CLI::App& parser, const std::vector<Flag>& flags) {
  for (const Flag& flag : flags) {
    for (const std::string& value : parser.get_option(flag.name)->results()) {
      if (absl::Status set = flag.set(value); !set.ok()) return WithContext(flag.name, set);
    }
  }
  return absl::OkStatus();
}

int Run(const Command& command, const Globals& globals) {
  if (globals.servers.size() > 1 && !command.is_monitor) {
    return Fail(kUsageError, "only top and view take several daemons; give one --server");
  }
  const std::chrono::nanoseconds timeout = globals.timeout.value_or(
      command.is_monitor ? std::chrono::seconds(10) : Client::kDefaultTimeout);
  std::vector<Server> servers;
  for (const std::string& target :
       globals.servers.empty() ? std::vector{DefaultServer()} : globals.servers) {
    auto client = Client::Create(target, globals.tls, timeout);
    if (!client.ok()) return Fail(kUsageError, std::string(client.status().message()));
    servers.push_back({target, *std::move(client)});
  }
  const absl::Status status = command.run({*servers.front().client, globals.json, servers});
  if (!std::cout.flush()) return Fail(kFailure, "cannot write to standard output");
  if (status.ok()) return 0;
  const std::string message(status.message());
  return Fail(IsIncomplete(status)   ? kIncomplete
              : IsUsageError(status) ? kUsageError
                                     : kFailure,
              IsAboutKeys(status) ? message : WithFlagNames(message));
}

int Main(int argc, char** argv) {
  SkipDeadlockSearch();
  const std::vector<Command> commands = AllCommands();
  CLI::App app("rdmactl drives an rdmad. Numbers may be hex, and sizes may be like 4KiB.",
               "rdmactl");
  app.set_version_flag("--version", "rdmactl " + std::string(kVersion), "Print the version");
  Globals globals;
  const std::vector<Flag> global_flags = GlobalFlags(globals);
  Declare(app, global_flags);
  // Lets those stand after the command too.
  app.fallthrough();
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    Declare(*app.add_subcommand(command.name, command.help), command.flags);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> given = app.get_subcommands();
    if (const std::vector<std::string> rest = app.remaining();
        given.empty() && !rest.empty() && !rest.front().starts_with('-')) {
      return Fail(kUsageError,
                  "there is no command " + Quote(rest.front()) + "; see rdmactl --help");
    }
    return Fail(kUsageError, std::string(error.what()) + "; see rdmactl " +
                                 (given.empty() ? "" : given.front()->get_name() + " ") + "--help");
  }
  for (const Command& command : commands) {
    const CLI::App& parser = *app.get_subcommand(command.name);
    if (!parser.parsed()) continue;
    absl::Status applied = Apply(app, global_flags);
    applied.Update(Apply(parser, command.flags));
    return applied.ok() ? Run(command, globals) : Fail(kUsageError, std::string(applied.message()));
  }
  std::cerr << app.help();
  return kUsageError;
}

}  // namespace
}  // namespace rdmad::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag or no memory would throw.
int main(int argc, char** argv) { return rdmad::cli::Main(argc, argv); }

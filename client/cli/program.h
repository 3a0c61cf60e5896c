// All that rdmactl takes: for its parser, its manual page and its completion.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "client/cli/support/command.h"
#include "rpc/channel.h"

namespace rdmad::cli {

std::string DefaultServer();

struct Globals {
  std::vector<std::string> servers;
  bool json = false;
  TlsFiles tls;
  std::optional<std::chrono::nanoseconds> timeout;
};

std::vector<Flag> GlobalFlags(Globals& globals);
std::vector<Command> AllCommands();

}  // namespace rdmad::cli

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
  std::string server = DefaultServer();
  bool json = false;
  TlsFiles tls;
  std::chrono::nanoseconds timeout = Client::kDefaultTimeout;
};

std::vector<Flag> GlobalFlags(Globals& globals);
std::vector<Command> AllCommands();

}  // namespace rdmad::cli

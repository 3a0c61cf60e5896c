#pragma once

#include <vector>

#include "client/cli/support/command.h"

namespace rdmad::cli {

std::vector<Command> EndpointCommands();
Command CreateCommand();
// write, read, load and dump.
std::vector<Command> RegionCommands();
Command WatchCommand();
Command SendCommand();
Command RecordCommand();
Command InspectCommand();
Command ReplayCommand();
Command ConvertCommand();
Command MendCommand();
Command LeftoversCommand();
Command ReloadCommand();
Command PushCommand();
Command CatCommand();
Command PingpongCommand();
Command ProfilesCommand();
Command DoctorCommand();
Command SelftestCommand();
Command SniffCommand();
Command TopCommand();
Command ViewCommand();
Command DemoCommand();
Command VersionCommand();

}  // namespace rdmad::cli

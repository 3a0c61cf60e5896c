// How rdmactl's commands declare themselves. CLI11 stays behind this, in main.cc, because it takes
// longer to compile than all the commands together.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"

namespace rdmad::cli {

struct Server {
  std::string target;
  std::unique_ptr<Client> client;
};

// What the global flags say.
struct Session {
  const Client& client;
  bool json = false;
  // The first is that client's.
  std::span<const Server> servers;
};

struct Flag {
  // "--size", or "NAME" for a positional argument.
  std::string name;
  // "BYTES", or empty for a switch.
  std::string value_name;
  std::string help;
  // Gets the value as typed, once for each time that the flag is given.
  std::function<absl::Status(const std::string&)> set;
  bool required = false;
  bool repeatable = false;
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Flag> flags;
  std::function<absl::Status(const Session&)> run;
  // It takes several servers, and does not wait long for one.
  bool is_monitor = false;
};

// For flags that cannot go together, whatever the daemon has. rdmactl then exits with 2.
absl::Status UsageError(std::string_view message);
bool IsUsageError(const absl::Status& status);
// For an error about a YAML file, whose keys are the API's fields and are to stay so.
absl::Status AboutKeys(absl::Status status);
bool IsAboutKeys(const absl::Status& status);
// For a command that has done its job, but whose data is not whole. rdmactl then exits with 3.
absl::Status Incomplete(std::string_view message);
bool IsIncomplete(const absl::Status& status);

}  // namespace rdmad::cli

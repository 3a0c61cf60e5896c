// Usage: probe NAME [SETTING=VALUE...]
#include <iostream>
#include <map>

#include "base/text.h"
#include "rpc/grpc_setup.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

Settings ParseSettings(std::span<char*> arguments) {
  std::map<std::string, std::string> values;
  for (const std::string argument : arguments) {
    const size_t equals = argument.find('=');
    values[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  const auto number = [&](const char* name, uint64_t usual = 0) {
    return ParseNumber(values[name]).value_or(usual);
  };
  return {.server = values["server"],
          .count = number("count"),
          .bytes = number("bytes"),
          .pause = std::chrono::microseconds(number("pause_us")),
          .busy = number("busy", 1),
          .idle = number("idle"),
          .polls = number("polls") != 0,
          .sender_cpu = static_cast<int>(number("sender_cpu")),
          .receiver_cpu = static_cast<int>(number("receiver_cpu"))};
}

absl::Status RunProbe(std::span<char*> arguments) {
  const std::map<std::string, absl::Status (*)(const Settings&)> probes = {
      {"serve-plain", ServePlainStream},
      {"read-plain", ReadPlainStream},
      {"echo", EchoCallbacks},
      {"pace", PaceFrames},
      {"flood", Flood},
      {"drain", DrainRing},
      {"drain-as-member", DrainAsMember},
      {"time-ring", TimeRing},
      {"time-bare-ring", TimeBareRing},
      {"copy", CopyBatches}};
  const auto found = probes.find(arguments.empty() ? "" : arguments[0]);
  if (found == probes.end()) return absl::InvalidArgumentError("no such probe; use tools/bench");
  return found->second(ParseSettings(arguments.subspan(1)));
}

}  // namespace
}  // namespace rdmad::probe

int main(int argc, char** argv) {
  rdmad::SkipDeadlockSearch();
  const absl::Status status = rdmad::probe::RunProbe({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << "probe: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}

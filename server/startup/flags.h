// rdmad's flags, as overrides of the configuration's keys.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "config/reader.h"

namespace rdmad {

struct DaemonFlag {
  const char* name;
  // Empty for a switch.
  const char* value_name;
  const char* help;
  // Empty if it stands for no one key.
  const char* key = "";
  bool repeatable = false;
};

std::span<const DaemonFlag> DaemonFlags();

// What was typed for each flag that was given.
using FlagValues = std::map<std::string, std::vector<std::string>>;

// Reads the file of --config, if there is one, and lays the other flags over it.
absl::StatusOr<config::Document> ApplyFlags(const FlagValues& values);

}  // namespace rdmad

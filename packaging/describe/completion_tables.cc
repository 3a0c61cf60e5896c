#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "packaging/describe/program.h"

namespace rdmad::packaging {

std::string CompletionTables(const std::vector<Program>& programs) {
  std::string commands;
  std::string takes;
  const auto add = [&](const std::string& scope, const std::vector<cli::Flag>& flags) {
    std::string words;
    for (const cli::Flag& flag : flags) {
      const bool has_value = flag.name.starts_with("--") && !flag.value_name.empty();
      absl::StrAppend(&words, " ", flag.name, has_value ? "=" + flag.value_name : "");
    }
    absl::StrAppendFormat(&takes, "  ['%s']='%s'\n", scope, words);
  };
  for (const Program& program : programs) {
    add(program.name, program.flags);
    for (const cli::Command& command : program.commands) {
      absl::StrAppend(&commands, " ", command.name);
      add(program.name + " " + command.name, command.flags);
    }
  }
  return absl::StrFormat("declare -ga _rdmad_commands=(%s )\ndeclare -gA _rdmad_takes=(\n%s)\n",
                         commands, takes);
}

}  // namespace rdmad::packaging

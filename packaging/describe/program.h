#pragma once

#include <string>
#include <vector>

#include "client/cli/support/command.h"

namespace rdmad::packaging {

struct Program {
  std::string name;
  // Follows the name in a list of programs.
  std::string summary;
  // The page's DESCRIPTION, in roff.
  std::string description;
  std::vector<cli::Flag> flags;
  std::vector<cli::Command> commands;
};

// In roff.
std::string ManualPage(const Program& program);

// The variables that completion.bash reads.
std::string CompletionTables(const std::vector<Program>& programs);

}  // namespace rdmad::packaging

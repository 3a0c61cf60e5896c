#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "base/version.h"
#include "packaging/describe/program.h"

namespace rdmad::packaging {
namespace {

// The leading \& keeps a line that starts with a dot or a quote from being a request.
std::string Roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"|", "|\\:"}});
}

bool IsPositional(const cli::Flag& flag) { return !flag.name.starts_with("--"); }

std::string Entries(const std::vector<cli::Flag>& flags) {
  std::string entries;
  for (const cli::Flag& flag : flags) {
    absl::StrAppend(&entries, ".TP\n", IsPositional(flag) ? "\\fI" : "\\fB", Roff(flag.name));
    if (!IsPositional(flag) && !flag.value_name.empty()) {
      absl::StrAppend(&entries, "\\fR=\\fI", Roff(flag.value_name));
    }
    absl::StrAppend(&entries, "\\fR\n", Roff(flag.help), "\n");
  }
  return entries;
}

std::string Usage(const cli::Command& command) {
  std::string usage = command.name;
  for (const cli::Flag& flag : command.flags) {
    if (IsPositional(flag)) {
      usage += flag.required ? " " + flag.name : " [" + flag.name + "]";
    } else if (flag.required) {
      absl::StrAppend(&usage, " ", flag.name, "=", flag.value_name);
    }
  }
  return usage;
}

}  // namespace

std::string ManualPage(const Program& program) {
  const bool has_commands = !program.commands.empty();
  std::string page = absl::StrCat(
      ".TH ", absl::AsciiStrToUpper(program.name), " 1 \"\" \"rdmad ", ToAbsl(kVersion), "\"\n",
      ".nh\n.ad l\n.SH NAME\n", program.name, " \\- ", program.summary, "\n.SH SYNOPSIS\n.B ",
      program.name, "\n", has_commands ? ".I COMMAND\n.RI [ ARGUMENT ...]\n" : "",
      ".RI [ OPTION ...]\n.SH DESCRIPTION\n", program.description, ".SH OPTIONS\n",
      Entries({{"--help", "", "Print the flags"}, {"--version", "", "Print the version"}}),
      Entries(program.flags), has_commands ? ".SH COMMANDS\n" : "");
  for (const cli::Command& command : program.commands) {
    absl::StrAppend(&page, ".SS ", Roff(Usage(command)), "\n", Roff(command.help), "\n",
                    Entries(command.flags));
  }
  absl::StrAppend(&page, ".SH EXIT STATUS\n0 on success, 1 on failure, and 2 for ",
                  has_commands ? "flags" : "flags or a configuration", " that cannot work.\n",
                  ".SH SEE ALSO\n.BR ", has_commands ? "rdmad" : "rdmactl", " (1),\n",
                  "and the manual in\n.I share/doc/rdmad\nunder the installation's prefix.\n");
  return page;
}

}  // namespace rdmad::packaging

#include "base/version.h"

#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"

namespace rdmad::cli {
namespace {

absl::Status RunVersion(const Session& session) {
  // Also if there is no daemon.
  if (!session.json) std::cout << "rdmactl " << kVersion << std::endl;
  RDMAD_ASSIGN_OR_RETURN(const v1::GetVersionResponse daemon, session.client.GetVersion());
  if (session.json) {
    std::cout << FormatJson(daemon);
  } else {
    std::cout << "rdmad " << Printable(daemon.version()) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

Command VersionCommand() { return {"version", "Print the daemon's version too", {}, RunVersion}; }

}  // namespace rdmad::cli

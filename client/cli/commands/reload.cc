#include <iostream>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/support/flags.h"

namespace rdmad::cli {
namespace {

absl::Status RunReload(const Session& session, bool force) {
  RDMAD_ASSIGN_OR_RETURN(const v1::ReloadResponse done, session.client.Reload(force));
  Rows rows;
  const auto add = [&](const char* what, const auto& names) {
    if (!names.empty()) rows.push_back({what, absl::StrJoin(names, ", ")});
  };
  add("created", done.created());
  add("replaced", done.replaced());
  add("reconnected", done.reconnected());
  add("other readers", done.readers_changed());
  add("deleted", done.deleted());
  add("waiting", done.waiting());
  if (done.certificates_changed()) rows.push_back({"certificates", "new"});
  add("not applied until a restart", done.needs_restart());
  std::cout << (session.json   ? FormatJson(done)
                : rows.empty() ? "nothing has changed\n"
                               : FormatTable(rows));
  return absl::OkStatus();
}

}  // namespace

Command ReloadCommand() {
  const auto force = std::make_shared<bool>(false);
  return {"reload",
          "Make the daemon read its configuration and certificates again",
          {Switch("--force", "Discard the pending frames of endpoints that are changed or gone",
                  [=] { *force = true; })},
          [=](const Session& session) { return AboutKeys(RunReload(session, *force)); }};
}

}  // namespace rdmad::cli

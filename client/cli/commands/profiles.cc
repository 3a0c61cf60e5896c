#include "profiles/profiles.h"

#include <iostream>
#include <memory>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "config/profile_file.h"

namespace rdmad::cli {
namespace {

absl::Status ShowProfiles(const Session& session, std::span<const profiles::Shipped> chosen,
                          bool with_text) {
  Rows rows;
  for (const auto& [name, text] : chosen) {
    RDMAD_ASSIGN_OR_RETURN(const config::ProfileSummary summary,
                           config::SummarizeProfile(std::string(text), name));
    if (session.json) {
      Json line = {{"name", name},
                   {"about", summary.about},
                   {"triedWith", summary.tried_with},
                   {"parameters", summary.parameters}};
      if (with_text) line["text"] = text;
      std::cout << line.dump() << "\n";
    } else if (with_text) {
      std::cout << text;
    } else {
      rows.push_back({std::string(name), summary.about});
      if (!summary.parameters.empty())
        rows.push_back({"", "takes " + absl::StrJoin(summary.parameters, ", ")});
      rows.push_back({"", summary.tried_with.empty() ? "has met no real sender"
                                                     : "tried with " + summary.tried_with});
    }
  }
  std::cout << FormatTable(rows);
  return absl::OkStatus();
}

}  // namespace

Command ProfilesCommand() {
  const auto name = std::make_shared<std::optional<std::string>>();
  return {"profiles",
          "List the profiles that come with rdmad, or show one as YAML; needs no daemon",
          {TextFlag("PROFILE", "NAME", "The one to show", [=](auto& text) { *name = text; })},
          [=](const Session& session) {
            if (!*name) return ShowProfiles(session, profiles::AllShipped(), /*with_text=*/false);
            if (config::NamesProfileFile(**name)) {
              return absl::InvalidArgumentError(
                  "this shows only those that come with rdmad; try a file with `rdmactl demo "
                  "--profile=FILE`");
            }
            const absl::StatusOr<profiles::Shipped> found = profiles::FindShipped(**name);
            return found.ok() ? ShowProfiles(session, {&*found, 1}, /*with_text=*/true)
                              : found.status();
          }};
}

}  // namespace rdmad::cli

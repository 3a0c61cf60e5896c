#include <algorithm>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/support/field_flags.h"
#include "client/cli/support/flags.h"
#include "diagnosis/host.h"
#include "rpc/channel.h"

namespace rdmad::cli {
namespace {

struct DoctorFlags {
  std::string name;
  bool local = false;
};

bool HasProblem(const v1::Diagnosis& diagnosis) {
  return std::ranges::count(diagnosis.findings(), v1::Finding::PROBLEM, &v1::Finding::severity) > 0;
}

std::string FormatDiagnosis(const v1::Diagnosis& diagnosis) {
  Rows rows;
  for (const v1::Finding& finding : diagnosis.findings()) {
    const std::string severity = v1::Finding::Severity_Name(finding.severity());
    rows.push_back(
        {finding.severity() >= v1::Finding::WARNING ? severity : absl::AsciiStrToLower(severity),
         finding.check(), WithFlagNames(finding.text())});
    if (finding.shell().empty()) continue;
    rows.insert(rows.end(), {{"", "  in a shell", finding.shell()},
                             {"", "  for systemd", finding.systemd()},
                             {"", "  for Docker", finding.docker()}});
  }
  const std::string counts = FormatCounts(diagnosis.nic_counters());
  if (!counts.empty()) rows.push_back({"", "nic_counters", counts});
  const char* const lead = HasProblem(diagnosis) ? "likely cause: " : "worth a look: ";
  return FormatTable(rows) + "\n" + (diagnosis.cause().empty() ? "" : lead) +
         Printable(WithFlagNames(diagnosis.summary())) + "\n";
}

absl::StatusOr<v1::Diagnosis> Examine(const Client& client, const DoctorFlags& flags) {
  if (flags.local && !flags.name.empty()) {
    return UsageError("only the daemon knows its endpoints; leave out NAME or --local");
  }
  if (!flags.local) {
    absl::StatusOr<v1::Diagnosis> answer = client.Diagnose(flags.name);
    if (!flags.name.empty() || !absl::IsUnavailable(answer.status())) return answer;
    std::cerr << answer.status().message()
              << "\nchecking this host instead, with this shell's limits\n";
  }
  return diagnosis::DiagnoseHost({.shm_dir = std::string(kDefaultShmDir)});
}

absl::Status RunDoctor(const Session& session, const DoctorFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Diagnosis diagnosis, Examine(session.client, flags));
  std::cout << (session.json ? FormatJson(diagnosis) : FormatDiagnosis(diagnosis));
  if (!HasProblem(diagnosis)) return absl::OkStatus();
  return absl::FailedPreconditionError("there is a problem: " + diagnosis.cause());
}

}  // namespace

Command DoctorCommand() {
  const auto flags = std::make_shared<DoctorFlags>();
  return {"doctor",
          "Say why nothing arrives at an endpoint, or without a name what is wrong with the host",
          {Optional(NameArgument([=](auto& name) { flags->name = name; })),
           Switch("--local", "Check this host without a daemon, as happens anyway if none answers",
                  [=] { flags->local = true; })},
          [=](const Session& session) { return RunDoctor(session, *flags); }};
}

}  // namespace rdmad::cli

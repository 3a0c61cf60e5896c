#pragma once

#include <string>

#include "rdmad/v1/diagnosis.pb.h"

namespace rdmad::diagnosis {

using Severity = v1::Finding::Severity;
inline constexpr Severity kOk = v1::Finding::OK;
inline constexpr Severity kUnknown = v1::Finding::UNKNOWN;
inline constexpr Severity kWarning = v1::Finding::WARNING;
inline constexpr Severity kProblem = v1::Finding::PROBLEM;

struct Cure {
  std::string shell;
  std::string systemd;
  std::string docker;
};

// Collects findings, the likelier causes first.
class Report {
 public:
  void Add(const char* check, Severity severity, const std::string& text, const Cure& cure = {}) {
    v1::Finding& finding = *diagnosis_.add_findings();
    finding.set_check(check);
    finding.set_severity(severity);
    finding.set_text(text);
    if (severity == kOk) return;
    finding.set_shell(cure.shell);
    finding.set_systemd(cure.systemd);
    finding.set_docker(cure.docker);
  }

  // The cause is the first of the worst findings.
  v1::Diagnosis Conclude(const std::string& if_all_is_well) && {
    diagnosis_.set_summary(if_all_is_well);
    Severity worst = kUnknown;
    for (const v1::Finding& finding : diagnosis_.findings()) {
      if (finding.severity() <= worst) continue;
      worst = finding.severity();
      diagnosis_.set_cause(finding.check());
      diagnosis_.set_summary(finding.text());
    }
    return std::move(diagnosis_);
  }

 private:
  v1::Diagnosis diagnosis_;
};

}  // namespace rdmad::diagnosis

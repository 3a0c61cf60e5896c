#include "server/services/access.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "dataplane/base/text.h"

namespace rdmad {
namespace {

std::string NameOf(Role role) { return absl::AsciiStrToLower(v1::Config::Role_Name(role)); }

std::string Introduce(const Identity& caller) {
  if (!caller) return "a caller without a certificate";
  return "the certificate of " + Quote(absl::StrJoin(*caller, ", "));
}

template <typename Names>
bool IsAmong(const std::set<std::string>& own, const Names& listed) {
  return std::any_of(listed.begin(), listed.end(),
                     [&](const std::string& name) { return name == "*" || own.contains(name); });
}

}  // namespace

bool Gate::Grants(const std::set<std::string>& names, Role role) const {
  return (roles_.full().empty() && roles_.read_only().empty() && roles_.peer().empty()) ||
         IsAmong(names, roles_.full()) ||
         (role == v1::Config::READ_ONLY && IsAmong(names, roles_.read_only())) ||
         (role == v1::Config::PEER && IsAmong(names, roles_.peer()));
}

absl::Status Gate::Check(const Identity& caller, Role needed) const {
  if (most_ != v1::Config::FULL && most_ != needed) {
    return absl::PermissionDeniedError(
        absl::StrFormat("this needs the role %s, and this listener gives only %s; use another",
                        NameOf(needed), NameOf(most_)));
  }
  if (!caller || Grants(*caller, needed)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrFormat(
      "this needs the role %s, which %s lacks; use another, or add it to rdmad's roles.%s",
      NameOf(needed), Introduce(caller), NameOf(needed)));
}

Admission Gate::Admit(const Identity& caller, Role needed, Quota& quota,
                      std::string_view what) const {
  if (absl::Status allowed = Check(caller, needed); !allowed.ok()) {
    spdlog::info("refused a call: {}", std::string(allowed.message()));
    return allowed;
  }
  if (std::optional<Quota::Share> share = quota.Take()) {
    return std::make_shared<Quota::Share>(*std::move(share));
  }
  return absl::ResourceExhaustedError(absl::StrFormat("rdmad has %d %s", quota.limit(), what));
}

Admission Gate::AdmitCall(const Identity& caller, Role needed) const {
  Quota& quota = Check(caller, v1::Config::FULL).ok() ? quotas_.full
                 : needed == v1::Config::PEER         ? quotas_.peers
                                                      : quotas_.viewers;
  return Admit(caller, needed, quota,
               "calls of this role in progress, which is its limit; try again");
}

Admission Gate::AdmitStream(const Identity& caller, Role needed) const {
  return Admit(caller, needed, quotas_.streams,
               "streams open, which is its limit; end some, or raise its --max-streams");
}

absl::Status CheckPeerIsAllowed(const Identity& caller, const std::set<std::string>& allowed) {
  if (allowed.empty() || (caller && IsAmong(*caller, allowed))) return absl::OkStatus();
  return absl::PermissionDeniedError(Introduce(caller) +
                                     " is not among the endpoint's allowed_peers; add it there");
}

}  // namespace rdmad

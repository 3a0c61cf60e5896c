#include "server/connections/access.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "server/logging/log_sink.h"

namespace rdmad {
namespace {

std::string NameOf(Role role) { return absl::AsciiStrToLower(v1::Config::Role_Name(role)); }

std::string Introduce(const Identity& caller) {
  if (!caller.names) return "a caller without a certificate";
  return "the certificate of " + Quote(absl::StrJoin(*caller.names, ", "));
}

template <typename Names>
bool IsAmong(const std::set<std::string>& own, const Names& listed) {
  return std::any_of(listed.begin(), listed.end(),
                     [&](const std::string& name) { return name == "*" || own.contains(name); });
}

}  // namespace

std::string Identity::ToString() const {
  const std::string place = address.starts_with("fd:") ? "a Unix socket" : Printable(address);
  if (names) return Introduce(*this) + " at " + place;
  return owner.ok() && *owner != nullptr ? (*owner)->ToString() + " at " + place : place;
}

std::string Identity::AsClient() const {
  const std::string place = address.starts_with("fd:") ? "unix:" : address;
  return owner.ok() && *owner != nullptr ? place + ", " + (*owner)->ToString() : place;
}

void LogChange(const Identity& caller, std::string_view what) {
  spdlog::default_logger()->clone(LogSink::kChanges)->info("{} {}", caller.ToString(), what);
}

absl::Status Gate::CheckUser(const Identity& caller, Role needed) const {
  const LocalUser* const user = caller.owner.ok() ? caller.owner->get() : nullptr;
  if (users_->full.Contains(user) ||
      (needed == v1::Config::READ_ONLY && users_->read_only.Contains(user)) ||
      (needed == v1::Config::PEER && users_->peer.Contains(user))) {
    return absl::OkStatus();
  }
  const std::string role = NameOf(needed);
  const std::string flag = "--user-" + absl::StrReplaceAll(role, {{"_", "-"}});
  if (user == nullptr) {
    return absl::PermissionDeniedError(absl::StrFormat(
        "rdmad admits callers on loopback by their user, and %s; connect from its own network "
        "namespace on a kernel with tcp_diag, use a Unix socket, or admit anyone with %s='*'",
        caller.owner.status().message(), flag));
  }
  const std::string name = user->name.empty() ? std::to_string(user->id) : Printable(user->name);
  return absl::PermissionDeniedError(absl::StrFormat(
      "this needs the role %s, which %s lacks; start rdmad with %s=%s (users.%s in its "
      "configuration)%s",
      role, user->ToString(), flag, name, role,
      users_->group == "root" ? ", or with a --group that the user is in"
                              : ", or add the user to the group " + users_->group));
}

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
  if (users_ != nullptr) return CheckUser(caller, needed);
  if (!caller.names || Grants(*caller.names, needed)) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrFormat(
      "this needs the role %s, which %s lacks; use another, or add it to rdmad's roles.%s",
      NameOf(needed), Introduce(caller), NameOf(needed)));
}

Admission Gate::Admit(const Identity& caller, Role needed, Quota& quota,
                      std::string_view what) const {
  if (absl::Status allowed = Check(caller, needed); !allowed.ok()) {
    spdlog::default_logger()
        ->clone(LogSink::kProvoked)
        ->info("refused a call: {}", std::string(allowed.message()));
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
  if (allowed.empty() || (caller.names && IsAmong(*caller.names, allowed))) return absl::OkStatus();
  return absl::PermissionDeniedError(Introduce(caller) +
                                     " is not among the endpoint's allowed_peers; add it there");
}

}  // namespace rdmad

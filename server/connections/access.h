// Who may make which call.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "base/quota.h"
#include "rdmad/v1/config.pb.h"
#include "server/connections/connection_table.h"

namespace rdmad {

using Role = v1::Config::Role;

struct Identity {
  // Who it is, as far as that is known. Safe to print.
  std::string ToString() const;
  // The same with the address first, as a reader's `client` has it.
  std::string AsClient() const;

  // The names in its certificate. Nothing on a listener that asks for none.
  std::optional<std::set<std::string>> names;
  // Null where that is not asked.
  Owner owner = nullptr;
  // As gRPC names it.
  std::string address;
};

// A call holds it while it lasts.
using Admission = absl::StatusOr<std::shared_ptr<Quota::Share>>;

// What all listeners share. They count apart, so that nobody can keep an operator out.
struct CallQuotas {
  explicit CallQuotas(uint64_t limit)
      : streams(limit), full(limit), peers(limit), viewers(std::min(limit, kMostViewerCalls)) {}

  // Each may hold a whole request while it waits for a thread.
  static constexpr uint64_t kMostViewerCalls = 256;

  Quota streams;
  // For the other calls, by the caller's role.
  Quota full;
  Quota peers;
  Quota viewers;
};

// One listener's door. Thread-safe.
class Gate {
 public:
  // `users` is null unless the listener goes by those.
  Gate(Role most, v1::Config::Roles roles, const UserRoles* users, CallQuotas& quotas)
      : most_(most), roles_(std::move(roles)), users_(users), quotas_(quotas) {}

  ConnectionTable& connections() { return connections_; }
  const ConnectionTable& connections() const { return connections_; }

  absl::Status Check(const Identity& caller, Role needed) const;
  // These two count the call as well.
  Admission AdmitCall(const Identity& caller, Role needed) const;
  Admission AdmitStream(const Identity& caller, Role needed) const;

 private:
  Admission Admit(const Identity& caller, Role needed, Quota& quota, std::string_view what) const;
  bool Grants(const std::set<std::string>& names, Role role) const;
  absl::Status CheckUser(const Identity& caller, Role needed) const;

  const Role most_;
  const v1::Config::Roles roles_;
  const UserRoles* const users_;
  CallQuotas& quotas_;
  ConnectionTable connections_;
};

// Logs that the caller has done `what`, like `deleted "cam"`.
void LogChange(const Identity& caller, std::string_view what);

// For an endpoint's `allowed_peers`.
absl::Status CheckPeerIsAllowed(const Identity& caller, const std::set<std::string>& allowed);

}  // namespace rdmad

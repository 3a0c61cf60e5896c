// Who may make which call.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "dataplane/base/quota.h"
#include "rdmad/v1/config.pb.h"

namespace rdmad {

using Role = v1::Config::Role;

// The names in a caller's certificate. Nothing on a listener that asks for none.
using Identity = std::optional<std::set<std::string>>;

// A call holds it while it lasts.
using Admission = absl::StatusOr<std::shared_ptr<Quota::Share>>;

// What all listeners share. They count apart, so that nobody can keep an operator out.
struct CallQuotas {
  explicit CallQuotas(uint64_t limit)
      : streams(limit), full(limit), peers(limit), viewers(std::min(limit, kMostViewerCalls)) {}

  // Each may hold a whole request while it waits for its turn.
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
  Gate(Role most, v1::Config::Roles roles, CallQuotas& quotas)
      : most_(most), roles_(std::move(roles)), quotas_(quotas) {}

  absl::Status Check(const Identity& caller, Role needed) const;
  // These two count the call as well.
  Admission AdmitCall(const Identity& caller, Role needed) const;
  Admission AdmitStream(const Identity& caller, Role needed) const;

 private:
  Admission Admit(const Identity& caller, Role needed, Quota& quota, std::string_view what) const;
  bool Grants(const std::set<std::string>& names, Role role) const;

  const Role most_;
  const v1::Config::Roles roles_;
  CallQuotas& quotas_;
};

// For an endpoint's `allowed_peers`.
absl::Status CheckPeerIsAllowed(const Identity& caller, const std::set<std::string>& allowed);

}  // namespace rdmad

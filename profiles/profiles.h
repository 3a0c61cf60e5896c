#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "config/origins.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad::profiles {

// One of this folder's files.
struct Shipped {
  std::string_view name;
  std::string_view text;
};

// In the order of their names.
std::span<const Shipped> AllShipped();
absl::StatusOr<Shipped> FindShipped(std::string_view name);

struct Applied {
  // An error about a field that the user's own profile has set gets its file and line.
  absl::Status Blame(const absl::Status& status) const;

  // With the fields that it left out taken from its profile, if it has one.
  v1::CreateEndpointRequest request;
  std::optional<config::Origins> origins;
  // The fields that the request has set itself.
  std::vector<std::string> own;
};

absl::StatusOr<Applied> Apply(const v1::CreateEndpointRequest& request);

}  // namespace rdmad::profiles

#pragma once

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace rdmad {

// Hears from the kernel when an interface, an address or a route changes.
class NetworkChanges {
 public:
  static absl::StatusOr<NetworkChanges> Subscribe();

  // Whether any has, since the last call. Never waits.
  bool Take() const;

 private:
  explicit NetworkChanges(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

}  // namespace rdmad

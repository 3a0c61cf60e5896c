#pragma once

#include <memory>

#include "server/backend.h"

namespace rdmad {

// Serves /metrics over HTTP, on threads of its own.
class MetricsServer {
 public:
  // `address` has an IP address. `backend` must outlive the server.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const Target& address,
                                                              const Backend& backend);
  virtual ~MetricsServer() = default;

  // With the port that was picked, if 0 was asked for.
  virtual const Target& address() const = 0;
};

}  // namespace rdmad

// The endpoints that the configuration declares.
#pragma once

#include "server/endpoints/endpoint_registry.h"
#include "server/links/connector.h"
#include "server/startup/daemon_settings.h"

namespace rdmad {

// Without making any.
absl::Status CheckDeclared(const DaemonSettings& settings);

// Creates and connects them. A peer that does not answer yet is no error: it is tried until it
// does, on `retries`. The arguments must outlive that pool.
absl::Status StartDeclared(const config::Document& document, EndpointRegistry& registry,
                           const Connector& connector, TaskPool& retries);

}  // namespace rdmad

#pragma once

#include <string>

#include "rdmad/v1/diagnosis.pb.h"
#include "server/endpoints/endpoint_registry.h"

namespace rdmad {

// It watches the endpoint for a moment.
absl::StatusOr<v1::Diagnosis> DiagnoseEndpoint(const EndpointRegistry& registry,
                                               const std::string& name);

}  // namespace rdmad

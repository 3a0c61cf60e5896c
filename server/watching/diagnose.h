#pragma once

#include <string>

#include "rdmad/v1/diagnosis.pb.h"
#include "server/backend.h"

namespace rdmad {

// The endpoint `name`, which it watches for a moment; or without a name the host.
absl::StatusOr<v1::Diagnosis> Diagnose(Backend& backend, const std::string& name);

}  // namespace rdmad

#pragma once

#include <string_view>

#include "dataplane/endpoint_config.h"

namespace rdmad {

// The first setting that only the soft engine can follow, or empty.
std::string_view SoftOnlySetting(const EndpointConfig& config);

}  // namespace rdmad

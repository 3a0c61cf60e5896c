// The API's Options, to and from the members that ForEachOption names. It goes by their types, so
// a new option needs nothing here.
#pragma once

#include "absl/status/status.h"
#include "dataplane/endpoint_config.h"
#include "dataplane/endpoint_settings.h"
#include "rdmad/v1/options.pb.h"

namespace rdmad {

// A field that is not set leaves its member at the default.
absl::Status ParseOptions(const v1::Options& options, EndpointConfig& config);

v1::Options OptionsAskedFor(const EndpointConfig& config);
v1::Options OptionsInForce(const EndpointConfig& config, const EndpointSettings& settings);

}  // namespace rdmad

// An endpoint's settings, between the API's messages and the data plane's terms.
#pragma once

#include "absl/status/statusor.h"
#include "dataplane/endpoint_status.h"
#include "rdmad/v1/control.pb.h"

namespace rdmad {

// The result has passed CheckConfig.
absl::StatusOr<EndpointConfig> ParseConfig(const v1::CreateEndpointRequest& request);

// Sets the fields of `proto` that a request has too, to the values in force.
void DescribeSettings(const EndpointStatus& status, v1::Endpoint& proto);
// Of an endpoint that has one.
uint64_t HistoryCountOf(const EndpointStatus& status);
v1::Region DescribeRegion(const EndpointStatus& status);

// Nothing if its frames are plain bytes.
std::optional<v1::Layout> DescribeLayout(const EndpointStatus& status);

}  // namespace rdmad

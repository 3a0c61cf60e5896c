// From the data plane's terms to the API's messages.
#pragma once

#include <string>

#include "dataplane/endpoint_stats.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/engines/verbs/device_info.h"
#include "rdmad/v1/data.pb.h"
#include "rdmad/v1/device.pb.h"
#include "rdmad/v1/endpoint.pb.h"

namespace rdmad {

// A list takes no more items from here on, which keeps it below gRPC's default limit of 4 MiB.
inline constexpr size_t kFullMessageBytes = 2 << 20;

// Without its stats and readers.
v1::Endpoint ToProto(const std::string& name, const EndpointStatus& status);
v1::Stats ToProto(const EndpointStats& stats);
v1::Device ToProto(const verbs::DeviceInfo& device);
v1::Reader ToProto(const ReaderStats& reader);

}  // namespace rdmad

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/engines/verbs/device_info.h"
#include "dataplane/engines/verbs/handles.h"

namespace rdmad::verbs {

// Every RDMA device that the kernel has, those that this process cannot open included. Empty on a
// kernel without RDMA support.
std::vector<DeviceInfo> ListDevices();

// Where libibverbs looks.
std::filesystem::path SysfsDevices();

absl::StatusOr<ContextHandle> OpenContext(const std::string& name);
absl::StatusOr<DeviceLimits> QueryLimits(ibv_context* context);
absl::StatusOr<PortInfo> QueryPort(ibv_context* context, uint8_t number);

}  // namespace rdmad::verbs

// What a bug report needs to say of the software and the hardware.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dataplane/engines/verbs/device_info.h"

namespace rdmad::cli {

// Names and values, safe to print.
using Facts = std::vector<std::pair<std::string, std::string>>;

Facts FactsOfHost();
Facts FactsOfPort(const verbs::DeviceInfo& device, const verbs::PortInfo& port);

}  // namespace rdmad::cli

#pragma once

#include <string_view>

namespace rdmad {

// Sends a state like "READY=1" as sd_notify(3) does, if a service manager has asked for that. It is
// one datagram, which is not worth making every distribution find libsystemd for.
void NotifyServiceManager(std::string_view state);

}  // namespace rdmad

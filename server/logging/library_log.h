#pragma once

#include <spdlog/common.h>

#include <string>

namespace rdmad {

using LibraryLog = void (*)(spdlog::level::level_enum level, const std::string& text);

// Hands what gRPC and Protocol Buffers would print to `log`, for the rest of the process.
void RedirectLibraryLogs(LibraryLog log, bool verbose);

}  // namespace rdmad

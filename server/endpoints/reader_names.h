#pragma once

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "dataplane/reader_stats.h"

namespace rdmad {

// Refuses a new reader's name that looks like a slip for one that has frames waiting. The new one
// would wait in vain, and then stop the sender.
absl::Status CheckNoSlip(std::string_view name, std::span<const ReaderStats> readers);

}  // namespace rdmad

#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace rdmad::verbs {

// Most verbs that return an int return an errno value, but some providers return -1 and set errno,
// and a few return its negative. Call this at once on such a result: 0 stays 0.
int ErrnoFromResult(int result);

// For a failed verb that pins `bytes` of memory: blames the locked-memory limit if that fits.
absl::Status PinningError(int error, std::string_view what, size_t bytes);

// Makes reads of a verbs event descriptor return EAGAIN rather than wait.
absl::Status MakeNonBlocking(int fd);

// A device maps whole pages of the kernel's, which have 64 KiB on some Arm hosts.
absl::Status CheckIovaFitsPages(uint64_t iova, const std::byte* start, uint64_t page_bytes);

}  // namespace rdmad::verbs

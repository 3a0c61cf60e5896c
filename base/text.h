#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rdmad {

// Debian's Abseil has a string_view of its own; these two cross over.
inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
std::string_view Trim(std::string_view text);

// How many letters must be added, removed or changed.
size_t EditDistance(std::string_view from, std::string_view to);

// Text from outside, made safe to put in a message: quoted, escaped, and cut if it is long.
std::string Quote(std::string_view text);

// A whole message from outside with its control and non-ASCII characters escaped.
std::string Printable(std::string_view text);

// Decimal, or hexadecimal after "0x". A leading zero does not mean octal.
absl::StatusOr<uint64_t> ParseNumber(std::string_view text);

// A number with an optional unit: "4096", "0x1000", "4KiB", "1.5 MiB", "8KB". As in SI, a KB is
// 1000 bytes.
absl::StatusOr<uint64_t> ParseBytes(std::string_view text);

// For what a person has typed: refuses a leading zero, since the one-line address has hex that
// looks just like that, and YAML octal.
absl::Status CheckNoLeadingZero(std::string_view text);

// "100 B", "4 KiB", "1.5 GiB".
std::string FormatBytes(uint64_t bytes);

// A number with a unit, not negative: "640us", "1.5s", "0".
absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text);

// "640us", "1.5s".
std::string FormatDuration(std::chrono::nanoseconds duration);

}  // namespace rdmad

#include "base/text.h"

#include <array>
#include <charconv>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"

namespace rdmad {
namespace {

constexpr size_t kLongestQuote = 400;

// No "K" or "kB": people who write 4KB nearly always mean 4096, and some do not.
constexpr std::array<std::pair<std::string_view, uint64_t>, 9> kUnits = {{
    {"", 1},
    {"B", 1},
    {"KiB", 1ULL << 10},
    {"MiB", 1ULL << 20},
    {"GiB", 1ULL << 30},
    {"TiB", 1ULL << 40},
    {"MB", 1'000'000},
    {"GB", 1'000'000'000},
    {"TB", 1'000'000'000'000},
}};

// Takes the number off the front of `text`.
std::optional<uint64_t> ConsumeNumber(std::string_view& text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  const char* end = text.data() + text.size();
  uint64_t value = 0;
  const auto [rest, error] =
      std::from_chars(text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
  if (error != std::errc()) return std::nullopt;
  text = {rest, end};
  return value;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  return {trimmed.data(), trimmed.size()};
}

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string Quote(std::string_view text) {
  return absl::StrFormat("\"%s\"%s", absl::CHexEscape(ToAbsl(text.substr(0, kLongestQuote))),
                         text.size() > kLongestQuote ? "..." : "");
}

std::string Printable(std::string_view text) {
  std::string result;
  for (const unsigned char c : text) {
    if (absl::ascii_isprint(c)) {
      result.push_back(static_cast<char>(c));
    } else {
      absl::StrAppendFormat(&result, "\\x%02x", c);
    }
  }
  return result;
}

absl::StatusOr<uint64_t> ParseNumber(std::string_view text) {
  std::string_view rest = Trim(text);
  const std::optional<uint64_t> value = ConsumeNumber(rest);
  if (!value || !rest.empty()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is not a whole number from 0 to 2^64 - 1; write it like 66 or 0x42", Quote(text)));
  }
  return *value;
}

absl::StatusOr<uint64_t> ParseBytes(std::string_view text) {
  std::string_view rest = Trim(text);
  if (const std::optional<uint64_t> value = ConsumeNumber(rest)) {
    for (const auto& [unit, factor] : kUnits) {
      if (!absl::EqualsIgnoreCase(ToAbsl(Trim(rest)), ToAbsl(unit))) continue;
      uint64_t bytes = 0;
      if (!__builtin_mul_overflow(*value, factor, &bytes)) return bytes;
    }
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not a size; write a whole number, alone or with B, KiB, MiB, GiB, TiB, MB, GB or TB, "
      "that comes to less than 2^64 bytes",
      Quote(text)));
}

absl::Status CheckNoLeadingZero(std::string_view text) {
  if (text.size() < 2 || text[0] != '0' || !absl::ascii_isdigit(text[1])) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Quote(text) + " could be decimal or hex; leave out the leading zeros, or write 0x first");
}

std::string FormatBytes(uint64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB", "TiB"}) {
    if (value < 1024) return absl::StrFormat("%.4g %s", value, unit);
    value /= 1024;
  }
  return absl::StrFormat("%.4g PiB", value);
}

absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  absl::Duration duration;
  // People put a space before the unit.
  std::string joined(Trim(text));
  if (const size_t space = joined.find(' ');
      space != std::string::npos && absl::ascii_isalpha(joined[space + 1])) {
    joined.erase(space, 1);
  }
  if (!absl::ParseDuration(joined, &duration) || duration < absl::ZeroDuration()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s is not a duration; write a number with a unit, like 640us, 250ms or 1.5s",
        Quote(text)));
  }
  return absl::ToChronoNanoseconds(duration);
}

std::string FormatDuration(std::chrono::nanoseconds duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

}  // namespace rdmad

#include "base/text.h"

#include <array>
#include <charconv>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"

namespace rdmad {
namespace {

constexpr size_t kLongestQuote = 400;

constexpr std::array<std::pair<std::string_view, uint64_t>, 10> kUnits = {{
    {"", 1},
    {"B", 1},
    {"KiB", 1ULL << 10},
    {"MiB", 1ULL << 20},
    {"GiB", 1ULL << 30},
    {"TiB", 1ULL << 40},
    {"KB", 1'000},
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

// A number of units, as a fraction.
struct Amount {
  // Nothing unless that is a whole number below 2^64.
  std::optional<uint64_t> Times(uint64_t factor) const {
    const absl::uint128 bytes = absl::uint128(numerator) * factor;
    if (bytes % denominator != 0 || bytes / denominator > UINT64_MAX) return std::nullopt;
    return static_cast<uint64_t>(bytes / denominator);
  }

  uint64_t numerator = 0;
  uint64_t denominator = 1;
};

std::optional<Amount> ConsumeAmount(std::string_view& text) {
  const bool is_hex = absl::StartsWithIgnoreCase(ToAbsl(text), "0x");
  const std::optional<uint64_t> whole = ConsumeNumber(text);
  if (!whole) return std::nullopt;
  Amount amount{*whole};
  if (is_hex || !text.starts_with('.')) return amount;
  for (text.remove_prefix(1); !text.empty() && absl::ascii_isdigit(text[0]);
       text.remove_prefix(1)) {
    if (std::max(amount.numerator, amount.denominator) >= UINT64_MAX / 10) return std::nullopt;
    amount = {amount.numerator * 10 + (text[0] - '0'), amount.denominator * 10};
  }
  return amount;
}

std::optional<uint64_t> FactorOf(std::string_view unit) {
  for (const auto& [name, factor] : kUnits) {
    if (absl::EqualsIgnoreCase(ToAbsl(unit), ToAbsl(name))) return factor;
  }
  return std::nullopt;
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
  const std::string_view whole = Trim(text);
  std::string_view rest = whole;
  const std::optional<Amount> amount = ConsumeAmount(rest);
  const std::string unit = absl::AsciiStrToUpper(ToAbsl(Trim(rest)));
  if (const std::optional<uint64_t> factor = FactorOf(unit); amount && factor) {
    // A point without a unit may part the thousands, as in "9.000".
    if (const auto bytes = amount->Times(*factor);
        bytes && (*factor > 1 || amount->denominator == 1)) {
      return *bytes;
    }
  } else if (const std::optional<uint64_t> binary = FactorOf(unit + "iB"); amount && binary) {
    const std::string number(whole.substr(0, whole.size() - rest.size()));
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s could be %s%siB, in units of %d bytes, or %s%sB, in units of %d; write one of those",
        Quote(text), number, unit, *binary, number, unit, FactorOf(unit + "B").value_or(0)));
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not a size; write a number, alone or with B, KiB, MiB, GiB, TiB, KB, MB, GB or TB, "
      "that comes to a whole number of bytes below 2^64",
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

#include "server/endpoints/reader_names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rdmad {
namespace {

// "worker2" and "disk-b" are of a series, and so without their number or letter.
std::string StemOf(std::string_view name) {
  std::string stem = absl::AsciiStrToLower(ToAbsl(name));
  if (stem.size() > 2 && !absl::ascii_isalnum(stem[stem.size() - 2])) stem.pop_back();
  std::erase_if(stem, [](char letter) { return !absl::ascii_isalpha(letter); });
  return stem;
}

bool IsSlip(std::string_view typed, std::string_view meant) {
  const std::string one = absl::AsciiStrToLower(ToAbsl(typed));
  const std::string other = absl::AsciiStrToLower(ToAbsl(meant));
  if (one == other) return true;
  if (std::min(one.size(), other.size()) < 3 || StemOf(one) == StemOf(other)) return false;
  const size_t distance = EditDistance(one, other);
  return distance == 1 || (distance == 2 && std::ranges::is_permutation(one, other));
}

}  // namespace

absl::Status CheckNoSlip(std::string_view name, std::span<const ReaderStats> readers) {
  if (std::ranges::count(readers, name, &ReaderStats::name) > 0) return absl::OkStatus();
  for (const ReaderStats& reader : readers) {
    if (reader.kind != ReaderKind::kNamed || reader.pending == 0 || !IsSlip(name, reader.name)) {
      continue;
    }
    return absl::NotFoundError(
        absl::StrFormat("there is no reader %s; did you mean %s, which has %d frames waiting? To "
                        "make a new one all the same, give create_reader",
                        Quote(name), Quote(reader.name), reader.pending));
  }
  return absl::OkStatus();
}

}  // namespace rdmad

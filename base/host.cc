#include "base/host.h"

#include <net/if.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad {
namespace {

constexpr size_t kLongestHostName = 253;
constexpr size_t kHexGidDigits = 32;

bool IsSpeltLikeAName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
}

}  // namespace

bool IsHostName(std::string_view text) {
  // The resolver would read "0x7f.1" as an address, and nearly 32 hex digits are a mistyped GID.
  const bool is_numeric =
      text.starts_with("0x") || text.starts_with("0X") ||
      std::ranges::none_of(text, absl::ascii_isalpha) ||
      (text.size() > kHexGidDigits * 3 / 4 && std::ranges::all_of(text, absl::ascii_isxdigit));
  return IsSpeltLikeAName(text) && text.size() <= kLongestHostName && !is_numeric;
}

std::string TakeZone(std::string& text) {
  const size_t percent = text.rfind('%');
  if (percent == std::string::npos) return "";
  std::string zone = text.substr(percent + 1);
  if (!IsSpeltLikeAName(zone) || zone.size() >= IF_NAMESIZE) return "";
  text.erase(percent);
  return zone;
}

absl::StatusOr<Host> Host::Parse(std::string_view text) {
  std::string rest(Trim(text));
  if (IsHostName(rest)) return Host{.name = rest};
  Host host{.zone = TakeZone(rest)};
  RDMAD_ASSIGN_OR_RETURN(host.address, Gid::Parse(rest));
  return host;
}

}  // namespace rdmad

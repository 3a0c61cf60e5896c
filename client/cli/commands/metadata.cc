#include "client/cli/commands/metadata.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/json.h"
#include "recording/file.h"

namespace rdmad::cli {
namespace {

using recording::Metadatum;

constexpr size_t kLargestMetadataFile = 1 << 20;
constexpr size_t kMostMetadata = 1000;
constexpr size_t kLongestKey = 255;

bool IsUtf8Text(std::string_view text) {
  const Json json(text);
  return text.find('\0') == std::string::npos &&
         json.dump(-1, ' ', false, Json::error_handler_t::replace) ==
             json.dump(-1, ' ', false, Json::error_handler_t::ignore);
}

// Text that is pasted from a page or a document has no-break spaces too.
std::string_view TrimPasted(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while ((text = Trim(text)).starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
  while ((text = Trim(text)).ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  return text;
}

absl::StatusOr<Metadatum> ParseMetadatum(std::string_view pair) {
  const size_t sign = pair.find('=');
  if (sign == std::string::npos) {
    return absl::InvalidArgumentError(Quote(pair) + " has no =; write KEY=VALUE");
  }
  const std::string_view key = TrimPasted(pair.substr(0, sign));
  std::vector<std::string> names = absl::StrSplit(ToAbsl(key), '/');
  for (std::string& name : names) {
    name = std::string(TrimPasted(name));
    if (name.empty() || name == "." || name == ".." || key.size() > kLongestKey ||
        std::ranges::any_of(name, absl::ascii_iscntrl)) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s is no key; give a name of up to %d bytes, like energy or sample/name",
                          Quote(key), kLongestKey));
    }
  }
  const std::string_view value = TrimPasted(pair.substr(sign + 1));
  const bool is_quoted = value.size() > 1 && (value[0] == '"' || value[0] == '\'') &&
                         value.find(value[0], 1) == value.size() - 1;
  return Metadatum{absl::StrJoin(names, "/"),
                   std::string(is_quoted ? value.substr(1, value.size() - 2) : value), is_quoted};
}

absl::Status AddMetadatum(Metadatum datum, std::vector<Metadatum>& all) {
  for (const Metadatum& other : all) {
    if (other == datum) return absl::OkStatus();
    if (other.key == datum.key) {
      return absl::InvalidArgumentError(Quote(datum.key) + " has two values; give one");
    }
    const auto& [shorter, longer] = std::minmax(other.key, datum.key);
    if (longer.starts_with(shorter + '/')) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s has a value, and is the group of %s too; rename one", Quote(shorter), Quote(longer)));
    }
  }
  all.push_back(std::move(datum));
  return CheckRange("the number of keys", all.size(), 0, kMostMetadata);
}

absl::Status AddPair(std::string_view pair, std::vector<Metadatum>& all) {
  if (!IsUtf8Text(pair))
    return absl::InvalidArgumentError("it is not UTF-8; save or type it as that");
  RDMAD_ASSIGN_OR_RETURN(Metadatum datum, ParseMetadatum(pair));
  return AddMetadatum(std::move(datum), all);
}

}  // namespace

absl::Status RunMetadata::Add(std::string_view pair) { return AddPair(pair, given_); }

absl::StatusOr<std::vector<Metadatum>> RunMetadata::Read() const {
  if (!path_) return given_;
  RDMAD_ASSIGN_OR_RETURN(const std::string saved, ReadSmallFile(*path_, kLargestMetadataFile));
  // Files that were joined have a byte order mark each.
  const std::string text =
      absl::StrReplaceAll(saved, {{"\xef\xbb\xbf", ""}, {"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<Metadatum> all;
  size_t number = 0;
  for (const absl::string_view each : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string_view line = TrimPasted({each.data(), each.size()});
    if (line.empty() || line.starts_with('#')) continue;
    if (const absl::Status added = AddPair(line, all); !added.ok()) {
      return WithContext(absl::StrFormat("%s, line %d", recording::QuotePath(*path_), number),
                         added);
    }
  }
  return MergeMetadata(all, given_);
}

absl::StatusOr<std::vector<Metadatum>> MergeMetadata(const std::vector<Metadatum>& earlier,
                                                     std::vector<Metadatum> later) {
  for (const Metadatum& datum : earlier) {
    if (std::ranges::count(later, datum.key, &Metadatum::key) > 0) continue;
    RDMAD_RETURN_IF_ERROR(AddMetadatum(datum, later));
  }
  return later;
}

}  // namespace rdmad::cli

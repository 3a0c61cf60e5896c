#include "config/origins.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/base/text.h"

namespace rdmad::config {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

size_t FindWord(std::string_view text, std::string_view word) {
  const auto is_inside = [&](size_t at) {
    return at < text.size() &&
           (absl::ascii_isalnum(text[at]) || text[at] == '_' || text[at] == '.');
  };
  size_t at = word.empty() ? kNowhere : text.find(word);
  while (at != kNowhere && (is_inside(at - 1) || is_inside(at + word.size()))) {
    at = text.find(word, at + 1);
  }
  return at;
}

}  // namespace

std::string Indexed(std::string_view key, size_t index) {
  return absl::StrFormat("%s[%d]", key, index);
}

void Origins::NoteLine(const std::string& key, int line, std::string_view value) {
  origins_[key] = {.line = line, .value = std::string(value), .key = key};
}

void Origins::Forget(const std::string& key) {
  for (const std::string& prefix : {key + "[", key + "."}) {
    for (auto it = origins_.lower_bound(prefix);
         it != origins_.end() && it->first.starts_with(prefix);) {
      it = origins_.erase(it);
    }
  }
}

void Origins::NoteFlag(const std::string& key, std::string flag, std::string_view value) {
  Forget(key);
  origins_[key] = {.value = std::string(value), .flag = std::move(flag)};
}

void Origins::Copy(const Origins& other, const std::string& other_key, const std::string& key) {
  Forget(key);
  for (auto it = other.origins_.lower_bound(other_key);
       it != other.origins_.end() && it->first.starts_with(other_key); ++it) {
    origins_[key + it->first.substr(other_key.size())] = it->second;
  }
}

void Origins::set_file(std::string_view name) { file_ = Printable(name); }

absl::Status Origins::At(int line, const std::string& key, const absl::Status& status) const {
  return WithContext(absl::StrFormat("%s:%d%s%s", file_, line, key.empty() ? "" : ": ", key),
                     status);
}

absl::Status Origins::Blame(const std::string& key, const absl::Status& status) const {
  if (status.ok()) return status;
  const std::string_view message(status.message().data(), status.message().size());
  auto best = origins_.find(key);
  size_t earliest = kNowhere;
  const std::string prefix = key.empty() ? "" : key + ".";
  for (auto it = origins_.lower_bound(prefix);
       it != origins_.end() && it->first.starts_with(prefix); ++it) {
    const std::string_view inner = std::string_view(it->first).substr(prefix.size());
    // Nearly every message has the endpoint's name.
    if (inner == "name" && !message.starts_with("name")) continue;
    const size_t at = std::min(FindWord(message, inner), FindWord(message, it->second.value));
    if (at < earliest) std::tie(best, earliest) = std::pair(it, at);
  }
  if (best == origins_.end()) return status;
  const Origin& origin = best->second;
  return origin.flag.empty() ? At(origin.line, origin.key, status)
                             : WithContext(origin.flag, status);
}

}  // namespace rdmad::config

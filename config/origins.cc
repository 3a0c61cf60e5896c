#include "config/origins.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::config {

std::string Indexed(std::string_view key, size_t index) {
  return absl::StrFormat("%s[%d]", key, index);
}

void Origins::NoteLine(const std::string& key, int line) {
  origins_[key] = {.line = line, .key = key};
}

void Origins::Forget(const std::string& key) {
  for (const std::string& prefix : {key + "[", key + "."}) {
    for (auto it = origins_.lower_bound(prefix);
         it != origins_.end() && it->first.starts_with(prefix);) {
      it = origins_.erase(it);
    }
  }
}

void Origins::NoteFlag(const std::string& key, std::string flag) {
  Forget(key);
  origins_[key] = {.flag = std::move(flag)};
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
  std::string path = key;
  if (const std::string field = FieldOf(status); !field.empty()) {
    path += key.empty() ? field : "." + field;
  }
  // A field that was left to its default has no line, but what encloses it has.
  while (path.size() > key.size() && !Has(path)) {
    const size_t last = path.find_last_of(".[");
    path.resize(last == std::string::npos ? 0 : last);
  }
  const auto best = origins_.find(path);
  if (best == origins_.end()) return status;
  const Origin& origin = best->second;
  return origin.flag.empty() ? At(origin.line, origin.key, status)
                             : WithContext(origin.flag, status);
}

}  // namespace rdmad::config

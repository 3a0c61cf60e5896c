#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace rdmad::config {

// Where each setting came from, so that an error found later can still point there. A key is like
// "endpoints[2].options.mtu_bytes".
class Origins {
 public:
  void NoteLine(const std::string& key, int line);
  // These two forget what was known of `key` and all under it.
  void NoteFlag(const std::string& key, std::string flag);
  // For an item that has moved up in its list: errors name it as `other` does.
  void Copy(const Origins& other, const std::string& other_key, const std::string& key);
  void set_file(std::string_view name);
  bool Has(const std::string& key) const { return origins_.contains(key); }

  // `status`, led by the flag, or by the file, line and key. If it is about a field under `key`,
  // that one is named.
  absl::Status Blame(const std::string& key, const absl::Status& status) const;
  // For a place that is known. `key` may be empty.
  absl::Status At(int line, const std::string& key, const absl::Status& status) const;

 private:
  struct Origin {
    int line = 0;
    std::string flag;
    // As the file has it.
    std::string key;
  };

  void Forget(const std::string& key);

  std::string file_;
  std::map<std::string, Origin> origins_;
};

// "endpoints[2]"
std::string Indexed(std::string_view key, size_t index);

}  // namespace rdmad::config

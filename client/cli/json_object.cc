#include "client/cli/json_object.h"

#include "absl/strings/str_format.h"
#include "dataplane/base/text.h"

namespace rdmad::cli {

JsonObject& JsonObject::Add(std::string_view key, uint64_t number) {
  return AddMember(key, std::to_string(number));
}

JsonObject& JsonObject::AddBool(std::string_view key, bool value) {
  return AddMember(key, value ? "true" : "false");
}

JsonObject& JsonObject::AddSeconds(std::string_view key, std::chrono::duration<double> time) {
  return AddMember(key, absl::StrFormat("%.6f", time.count()));
}

JsonObject& JsonObject::AddText(std::string_view key, std::string_view text) {
  return AddMember(key, JsonString(text));
}

JsonObject& JsonObject::AddList(std::string_view key, std::span<const JsonObject> objects) {
  std::string list;
  for (const JsonObject& object : objects) list += (list.empty() ? "" : ",") + object.ToString();
  return AddMember(key, "[" + list + "]");
}

JsonObject& JsonObject::AddMember(std::string_view key, std::string_view json) {
  absl::StrAppendFormat(&members_, "%s\"%s\":%s", members_.empty() ? "" : ",", key, json);
  return *this;
}

}  // namespace rdmad::cli

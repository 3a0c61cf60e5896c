#include "config/keys.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "config/field_text.h"
#include "rdmad/v1/config.pb.h"

namespace rdmad::config {
namespace {

// Longer than any key, and it bounds the work of a comparison.
constexpr size_t kLongestCompared = 64;

std::vector<Key> KeysOf(const google::protobuf::Descriptor& type) {
  std::vector<Key> keys;
  for (int i = 0; i < type.field_count(); ++i) {
    const auto* const field = type.field(i);
    if (&type != v1::Declaration::descriptor()) {
      keys.push_back({.field = field});
      continue;
    }
    for (int j = 0; j < field->message_type()->field_count(); ++j) {
      const auto* const inner = field->message_type()->field(j);
      if (field->number() == v1::Declaration::kCreateFieldNumber ||
          inner->real_containing_oneof() != nullptr) {
        keys.push_back({.part = field, .field = inner});
      }
    }
  }
  return keys;
}

// Flags run two levels together, and shorten the second: region_bytes is region.size_bytes.
bool IsFlagFor(std::string_view typed, const std::string& outer, const std::string& inner) {
  if (!typed.starts_with(outer + "_")) return false;
  const std::string rest(typed.substr(outer.size() + 1));
  return inner == rest || inner.starts_with(rest + "_") || inner.ends_with("_" + rest);
}

// Of `keys` and those one level below them. Empty if none is near.
std::string Nearest(const std::vector<Key>& keys, std::string_view typed) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(typed.substr(0, kLongestCompared)));
  std::string nearest;
  size_t least = lower.size() / 3 + 2;
  const auto consider = [&](const std::string& lead, const std::string& name) {
    // The unit is what people most often leave out.
    const bool is_start = lower.size() > 2 && name.starts_with(lower);
    const size_t distance =
        std::min(EditDistance(lower, name), is_start ? 1 : SIZE_MAX) + (lead.empty() ? 0 : 1);
    if (distance < least) std::tie(nearest, least) = std::pair(lead + name, distance);
  };
  for (const Key& key : keys) consider("", std::string(key.field->name()));
  for (const Key& key : keys) {
    if (IsScalar(*key.field)) continue;
    for (const Key& inner : KeysOf(*key.field->message_type())) {
      const std::string outer(key.field->name());
      const std::string name(inner.field->name());
      if (IsFlagFor(lower, outer, name)) return absl::StrCat(outer, ".", name);
      consider(outer + ".", name);
    }
  }
  return nearest;
}

}  // namespace

std::string FirstKey(const google::protobuf::Descriptor& type) {
  return std::string(KeysOf(type).front().field->name());
}

absl::StatusOr<Key> FindKey(const google::protobuf::Descriptor& type, std::string_view name) {
  const std::vector<Key> keys = KeysOf(type);
  for (const Key& key : keys) {
    if (key.field->name() == name || key.field->json_name() == name) return key;
  }
  if (const size_t dot = name.find('.'); dot != std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a key has no dots; put %s on a line of its own, indented under %s",
                        Quote(name.substr(dot + 1)), Quote(name.substr(0, dot))));
  }
  const std::string nearest = Nearest(keys, name);
  const auto add_name = [](std::string* out, const Key& key) { *out += key.field->name(); };
  return absl::InvalidArgumentError(
      absl::StrFormat("there is no key %s here; %s", Quote(name),
                      nearest.empty() ? "there are " + absl::StrJoin(keys, ", ", add_name)
                                      : "did you mean " + nearest + "?"));
}

}  // namespace rdmad::config

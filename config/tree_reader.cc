#include "config/tree_reader.h"

#include <yaml-cpp/yaml.h>

#include <set>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "config/keys.h"

namespace rdmad::config {
namespace {

using google::protobuf::Message;

// For all lists but the endpoints.
constexpr size_t kLongestList = 4096;

// For the API's fields that a file could only seem to set. Null for the others.
const char* WhyNotInAFile(const google::protobuf::FieldDescriptor& field) {
  if (field.full_name() == "rdmad.v1.Region.path") {
    return " is the daemon's to choose; leave it out, and give shm_dir for its folder";
  }
  if (field.full_name() == "rdmad.v1.ConnectEndpointRequest.Peer.in_background") {
    return " is always on in a file; leave it out";
  }
  if (field.name() == "profile_text") return " is for calls; give the file as the profile";
  if (field.name() == "cleared") return " is for calls; give the keys themselves as false or 0";
  return nullptr;
}

class TreeReader {
 public:
  TreeReader(Origins& origins, const ReadOptions& options, const Values* values)
      : origins_(origins),
        values_(values),
        options_(options),
        bytes_left_(options.most_bytes),
        values_left_(MostNodes(options)) {}

  const std::set<std::string>& cleared() const { return cleared_; }

  struct Place {
    Place Under(std::string inner_key, int inner_line) const {
      return {std::move(inner_key), inner_line, depth + 1};
    }

    std::string key;
    int line = 1;
    size_t depth = 0;
  };

  // NOLINTBEGIN(misc-no-recursion): Spend bounds the depth.
  absl::Status ReadMap(const YAML::Node& node, Message& message, const Place& place) {
    RDMAD_RETURN_IF_ERROR(Spend(node, place));
    if (node.IsNull()) return absl::OkStatus();
    if (!node.IsMap()) {
      return Refuse(place, "keys and values belong here, like `" +
                               FirstKey(*message.GetDescriptor()) + ": ...`");
    }
    // First, so that the map's own keys override them.
    for (const auto& entry : node) {
      if (entry.first.Scalar() != "<<") continue;
      RDMAD_RETURN_IF_ERROR(
          Merge(entry.second, message, place.Under(place.key, LineOf(entry.first))));
    }
    std::set<const void*> seen;
    for (const auto& entry : node) {
      if (entry.first.Scalar() == "<<") continue;
      RDMAD_RETURN_IF_ERROR(ReadEntry(entry.first, entry.second, message, place, seen));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Merge(const YAML::Node& maps, Message& message, const Place& place) {
    if (!maps.IsSequence()) return ReadMap(maps, message, place);
    // YAML lets the first of them win.
    for (size_t i = maps.size(); i > 0; --i) {
      RDMAD_RETURN_IF_ERROR(ReadMap(maps[i - 1], message, place));
    }
    return absl::OkStatus();
  }

  absl::Status ReadEntry(const YAML::Node& name, const YAML::Node& value, Message& message,
                         const Place& parent, std::set<const void*>& seen) {
    RDMAD_RETURN_IF_ERROR(Spend(name, parent));
    const absl::StatusOr<Key> key = FindKey(*message.GetDescriptor(), name.Scalar());
    if (!key.ok()) return origins_.At(LineOf(name), parent.key, key.status());
    const auto& field = *key->field;
    if (const char* why = WhyNotInAFile(field)) {
      return origins_.At(LineOf(name), parent.key,
                         absl::InvalidArgumentError(std::string(field.name()) + why));
    }
    const Place place = parent.Under(
        parent.key + (parent.key.empty() ? "" : ".") + std::string(field.name()), LineOf(name));
    if (!seen.insert(&field).second) return Refuse(place, "it is given twice; keep one");
    if (const auto* choice = field.real_containing_oneof(); choice && !seen.insert(choice).second) {
      return Refuse(place, "an endpoint has one of remote, peer, listen and dial; keep one");
    }

    Message& owner = key->part != nullptr
                         ? *message.GetReflection()->MutableMessage(&message, key->part)
                         : message;
    owner.GetReflection()->ClearField(&owner, &field);
    origins_.NoteLine(place.key, place.line);
    RDMAD_RETURN_IF_ERROR(field.is_map() ? ReadParameters(value, owner, place)
                                         : ReadField(value, owner, field, place));
    if (IsShown(owner, field) || !(field.is_repeated() || IsScalar(field))) {
      cleared_.erase(place.key);
    } else {
      cleared_.insert(place.key);
    }
    return absl::OkStatus();
  }

  // The only map that a file can have.
  absl::Status ReadParameters(const YAML::Node& node, Message& owner, const Place& place) {
    if (!node.IsMap() && !node.IsNull())
      return Refuse(place, "names and values belong here, like `modules: 2`");
    auto& parameters = *static_cast<v1::CreateEndpointRequest&>(owner).mutable_parameters();
    for (const auto& entry : node) {
      const std::string name = Printable(entry.first.Scalar());
      const Place inner = place.Under(place.key + "." + name, LineOf(entry.first));
      RDMAD_RETURN_IF_ERROR(Spend(entry.first, inner));
      const absl::StatusOr<uint64_t> value = ParseParameter(entry.second.Scalar());
      if (!value.ok()) return origins_.At(inner.line, inner.key, value.status());
      if (!parameters.insert({name, *value}).second)
        return Refuse(inner, "it is given twice; keep one");
    }
    return absl::OkStatus();
  }

  absl::Status ReadField(const YAML::Node& value, Message& owner,
                         const google::protobuf::FieldDescriptor& field, const Place& place) {
    if (value.IsNull() && (field.is_repeated() || !IsScalar(field))) return absl::OkStatus();
    if (!field.is_repeated()) return ReadValue(value, owner, field, place);
    // One alone needs no list.
    if (!value.IsSequence()) {
      return ReadValue(value, owner, field, {Indexed(place.key, 0), place.line, place.depth});
    }
    if (value.size() > kLongestList && field.message_type() != v1::Declaration::descriptor()) {
      return Refuse(
          place, absl::StrFormat("it has %d entries; give at most %d", value.size(), kLongestList));
    }
    size_t index = 0;
    for (const auto& item : value) {
      RDMAD_RETURN_IF_ERROR(
          ReadValue(item, owner, field, place.Under(Indexed(place.key, index++), LineOf(item))));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(const YAML::Node& node, Message& owner,
                         const google::protobuf::FieldDescriptor& field, const Place& place) {
    if (values_left_-- == 0) {
      return Refuse(place, absl::StrFormat("with its aliases the file has more than %d values; "
                                           "shorten it, or raise --max-config-bytes",
                                           MostNodes(options_)));
    }
    origins_.NoteLine(place.key, place.line);
    if (!IsScalar(field)) {
      const auto& fields = *owner.GetReflection();
      return ReadMap(node,
                     field.is_repeated() ? *fields.AddMessage(&owner, &field)
                                         : *fields.MutableMessage(&owner, &field),
                     place);
    }
    RDMAD_RETURN_IF_ERROR(Spend(node, place));
    if (node.IsNull()) return Refuse(place, "it has no value; give one, or remove the key");
    if (!node.IsScalar()) {
      return Refuse(place, "one value belongs here; if this is one, put quotes around it");
    }
    const absl::StatusOr<std::string> text =
        values_ != nullptr ? Substitute(node.Scalar(), *values_) : node.Scalar();
    const absl::Status set = text.ok() ? SetScalar(owner, field, *text) : text.status();
    return set.ok() ? set : origins_.At(place.line, place.key, set);
  }
  // NOLINTEND(misc-no-recursion)

  // With aliases, a small file can stand for a huge or endless one.
  absl::Status Spend(const YAML::Node& node, const Place& place) {
    if (place.depth > options_.most_depth) {
      return Refuse(place, absl::StrFormat("with its aliases it nests more than %d deep; simplify "
                                           "it, or raise --max-config-depth",
                                           options_.most_depth));
    }
    const size_t cost = std::max<size_t>(node.Scalar().size(), 1);
    if (cost > bytes_left_) {
      return Refuse(place, "with its aliases the file comes to more than " +
                               FormatBytes(options_.most_bytes) +
                               "; shorten it, or raise --max-config-bytes");
    }
    bytes_left_ -= cost;
    return absl::OkStatus();
  }

  absl::Status Refuse(const Place& place, const std::string& why) const {
    return origins_.At(place.line, place.key, absl::InvalidArgumentError(why));
  }

  Origins& origins_;
  const Values* const values_;
  const ReadOptions& options_;
  size_t bytes_left_;
  size_t values_left_;
  std::set<std::string> cleared_;
};

}  // namespace

// A node takes some hundred bytes of memory, however short its text. What people write has more
// than six bytes to each.
size_t MostNodes(const ReadOptions& options) { return options.most_bytes / 6 + kLongestList; }

int LineOf(const YAML::Node& node) { return std::max(node.Mark().line, 0) + 1; }

absl::StatusOr<std::vector<std::string>> ReadTree(const YAML::Node& root,
                                                  google::protobuf::Message& message,
                                                  Origins& origins, const ReadOptions& options,
                                                  const Values* values) {
  TreeReader reader(origins, options, values);
  RDMAD_RETURN_IF_ERROR(reader.ReadMap(root, message, {.line = LineOf(root)}));
  return std::vector(reader.cleared().begin(), reader.cleared().end());
}

}  // namespace rdmad::config

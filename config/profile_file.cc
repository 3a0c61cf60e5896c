#include "config/profile_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "config/tree_reader.h"
#include "config/yaml_tree.h"

namespace rdmad::config {
namespace {

constexpr ReadOptions kProfileLimits{.most_bytes = kLongestProfileBytes};
constexpr std::array kOwnKeys = {"about", "tried_with", "parameters", "requires"};

class ProfileReader {
 public:
  explicit ProfileReader(std::string_view name) { profile_.origins.set_file(name); }

  absl::Status Load(const std::string& text) {
    RDMAD_ASSIGN_OR_RETURN(root_, ParseYaml(text, kProfileLimits.most_depth,
                                            MostNodes(kProfileLimits), profile_.origins));
    if (!root_.IsMap()) {
      return Refuse(root_, "",
                    "keys and values belong here; `rdmactl profiles jungfrau` shows some");
    }
    std::set<std::string> seen;
    for (const auto& entry : root_) {
      const std::string& key = entry.first.Scalar();
      if (!seen.insert(key).second)
        return Refuse(entry.first, "", Quote(key) + " is given twice; keep one");
      if (key == "name" || key == "profile" || key == "profile_text" || key == "cleared") {
        return Refuse(entry.first, key,
                      "it is the endpoint's own, and no part of a profile; leave it out");
      }
    }
    const YAML::Node parameters = Own("parameters");
    if (parameters.IsMap() || parameters.IsNull()) return absl::OkStatus();
    return Refuse(parameters, "parameters",
                  "names and their defaults belong here, like `modules: 1`");
  }

  ProfileSummary Summarize() const {
    ProfileSummary summary{Own("about").Scalar(), Own("tried_with").Scalar()};
    for (const auto& entry : Own("parameters")) summary.parameters.push_back(entry.first.Scalar());
    return summary;
  }

  absl::StatusOr<Profile> Read(const Values& given, Values values) && {
    RDMAD_RETURN_IF_ERROR(CheckAreKnown(given));
    for (const auto& entry : Own("parameters")) {
      RDMAD_RETURN_IF_ERROR(TakeParameter(entry.first, entry.second, given, values));
    }
    const YAML::Node conditions = Own("requires");
    if (conditions.IsScalar() || conditions.IsMap()) {
      RDMAD_RETURN_IF_ERROR(Require(conditions, values));
    }
    for (const auto& condition : conditions) RDMAD_RETURN_IF_ERROR(Require(condition, values));
    for (const char* key : kOwnKeys) root_.remove(key);
    RDMAD_RETURN_IF_ERROR(
        ReadTree(root_, profile_.preset, profile_.origins, kProfileLimits, &values).status());
    return std::move(profile_);
  }

 private:
  YAML::Node Own(const char* key) const {
    const YAML::Node node = std::as_const(root_)[key];
    return node ? node : YAML::Node();
  }

  absl::Status Refuse(const YAML::Node& node, const std::string& key,
                      const std::string& why) const {
    return profile_.origins.At(LineOf(node), key, absl::InvalidArgumentError(why));
  }

  absl::Status CheckAreKnown(const Values& given) const {
    const std::vector<std::string> known = Summarize().parameters;
    for (const auto& [name, value] : given) {
      if (std::ranges::count(known, name) > 0) continue;
      return InvalidField(
          "parameters",
          absl::StrFormat("the profile has no parameter %s; %s", Quote(name),
                          known.empty() ? "it takes none"
                                        : "it takes " + Printable(absl::StrJoin(known, ", "))));
    }
    return absl::OkStatus();
  }

  absl::Status TakeParameter(const YAML::Node& key, const YAML::Node& usual, const Values& given,
                             Values& values) const {
    const std::string& name = key.Scalar();
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    if (name.empty() || absl::ascii_isdigit(name[0]) || !std::ranges::all_of(name, is_plain) ||
        values.contains(name) ||
        v1::CreateEndpointRequest::descriptor()->FindFieldByName(name) != nullptr) {
      return Refuse(
          key, "parameters",
          Quote(name) + " is taken, or is not letters, digits and '_'; choose another name");
    }
    if (const auto found = given.find(name); found != given.end()) {
      values.insert(*found);
      return absl::OkStatus();
    }
    if (usual.IsNull()) {
      return InvalidField("parameters",
                          absl::StrFormat("the profile has no default for %s; give it among the "
                                          "parameters, as with --set %s=N",
                                          name, name));
    }
    absl::StatusOr<std::string> text = Substitute(usual.Scalar(), values);
    const absl::StatusOr<uint64_t> value = text.ok() ? ParseParameter(*text) : text.status();
    if (!value.ok()) return profile_.origins.At(LineOf(key), "parameters." + name, value.status());
    values[name] = *value;
    return absl::OkStatus();
  }

  absl::Status Require(const YAML::Node& condition, const Values& values) const {
    const std::string& text = condition.Scalar();
    const absl::StatusOr<uint64_t> holds = Evaluate(text, values);
    if (!holds.ok()) return profile_.origins.At(LineOf(condition), "requires", holds.status());
    if (*holds != 0) return absl::OkStatus();
    Values used = values;
    std::erase_if(used, [&](const auto& it) { return text.find(it.first) == std::string::npos; });
    return InvalidField(
        "parameters",
        absl::StrFormat("the profile requires `%s`, and has %s; change one of those",
                        Printable(text), absl::StrJoin(used, ", ", absl::PairFormatter("="))));
  }

  YAML::Node root_;
  Profile profile_;
};

}  // namespace

absl::StatusOr<ProfileSummary> SummarizeProfile(const std::string& text, std::string_view name) {
  ProfileReader reader(name);
  RDMAD_RETURN_IF_ERROR(reader.Load(text));
  return reader.Summarize();
}

absl::StatusOr<Profile> ParseProfile(const std::string& text, std::string_view name,
                                     const Values& parameters, Values facts) {
  ProfileReader reader(name);
  RDMAD_RETURN_IF_ERROR(reader.Load(text));
  return std::move(reader).Read(parameters, std::move(facts));
}

bool NamesProfileFile(std::string_view profile) {
  return profile.find_first_of("/.") != std::string_view::npos;
}

absl::Status LoadProfileFile(v1::CreateEndpointRequest& request,
                             const std::filesystem::path& folder) {
  if (!NamesProfileFile(request.profile())) return absl::OkStatus();
  const std::filesystem::path path = folder / request.profile();
  absl::StatusOr<std::string> text = ReadSmallFile(path, kLongestProfileBytes);
  if (!text.ok()) return AboutField("profile", text.status());
  if (text->empty())
    return InvalidField("profile", Quote(path.native()) + " is empty; name another file");
  request.set_profile_text(*std::move(text));
  request.set_profile(Printable(request.profile()));
  return absl::OkStatus();
}

}  // namespace rdmad::config

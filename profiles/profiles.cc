#include "profiles/profiles.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "config/profile_file.h"

namespace rdmad::profiles {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr Shipped kShipped[] = {
#include "profiles/texts.inc"
};

config::Values FactsOf(const v1::CreateEndpointRequest& request) {
  uint64_t destinations = 0;
  for (const std::string& text : request.destinations()) {
    const absl::StatusOr<std::vector<Destination>> run = Destination::Parse(text);
    destinations += run.ok() ? run->size() : 1;
  }
  return {{"destinations", std::max<uint64_t>(destinations, 1)},
          {"page_count", request.region().page_count()}};
}

// Takes out of `preset` what `own` has, which a merge would add a list to, and lists those paths.
// NOLINTNEXTLINE(misc-no-recursion): no message of a request holds its own kind.
void MakeRoom(const Message& own, Message& preset, const std::string& prefix,
              std::vector<std::string>& paths) {
  const google::protobuf::Reflection& values = *own.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  values.ListFields(own, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string path = prefix + std::string(field->name());
    if (field->is_repeated() || config::IsScalar(*field)) {
      values.ClearField(&preset, field);
      paths.push_back(path);
    } else {
      MakeRoom(values.GetMessage(own, field), *values.MutableMessage(&preset, field), path + ".",
               paths);
    }
  }
}

absl::Status Clear(const std::string& path, Message& preset) {
  Message* owner = &preset;
  const FieldDescriptor* field = nullptr;
  for (const absl::string_view name : absl::StrSplit(path, '.')) {
    if (field != nullptr && (field->is_repeated() || field->message_type() == nullptr)) {
      field = nullptr;
      break;
    }
    if (field != nullptr) {
      const google::protobuf::Reflection& values = *owner->GetReflection();
      if (!values.HasField(*owner, field)) return absl::OkStatus();
      owner = values.MutableMessage(owner, field);
    }
    field = owner->GetDescriptor()->FindFieldByName(std::string(name));
    if (field == nullptr) break;
  }
  if (field == nullptr) {
    return InvalidField("cleared",
                        "cleared has " + Quote(path) + "; give a field, like image.fill");
  }
  owner->GetReflection()->ClearField(owner, field);
  return absl::OkStatus();
}

}  // namespace

std::span<const Shipped> AllShipped() { return kShipped; }

absl::StatusOr<Shipped> FindShipped(std::string_view name) {
  for (const Shipped& profile : kShipped) {
    if (absl::EqualsIgnoreCase(ToAbsl(name), ToAbsl(profile.name))) return profile;
  }
  if (config::NamesProfileFile(name)) {
    return InvalidField(
        "profile",
        Quote(name) + " is a file, and rdmad reads none for a call; put its text in profile_text");
  }
  const auto add_name = [](std::string* out, const Shipped& profile) { *out += profile.name; };
  return InvalidField(
      "profile", absl::StrFormat("there is no profile %s; give %s or a YAML file, or leave it out",
                                 Quote(name), absl::StrJoin(kShipped, ", ", add_name)));
}

absl::Status Applied::Blame(const absl::Status& status) const {
  const std::string field = FieldOf(status);
  const auto has_it = [&](const std::string& path) { return field.starts_with(path); };
  if (!origins || !origins->Has(field.substr(0, field.find_first_of(".["))) ||
      std::ranges::any_of(own, has_it)) {
    return status;
  }
  return AboutField("profile", origins->Blame("", status));
}

absl::StatusOr<Applied> Apply(const v1::CreateEndpointRequest& request) {
  std::string name = request.profile();
  std::string text = request.profile_text();
  const bool is_own = !text.empty();
  if (name.empty() && !is_own) {
    if (request.parameters().empty()) return Applied{request};
    return InvalidField(
        "parameters",
        Quote(request.parameters().begin()->first) +
            " is no setting, and there is no profile for it to be a parameter of; give one");
  }
  if (text.size() > config::kLongestProfileBytes) {
    return InvalidField("profile_text",
                        "the profile has " + FormatBytes(text.size()) + "; give at most 64 KiB");
  }
  if (!is_own) {
    RDMAD_ASSIGN_OR_RETURN(const Shipped shipped, FindShipped(name));
    name = shipped.name;
    text = shipped.text;
  }
  const config::Values parameters(request.parameters().begin(), request.parameters().end());
  RDMAD_ASSIGN_OR_RETURN(config::Profile profile,
                         config::ParseProfile(text, name.empty() ? "profile_text" : name,
                                              parameters, FactsOf(request)));
  Applied applied{std::move(profile.preset)};
  if (is_own) applied.origins = std::move(profile.origins);
  for (const std::string& path : request.cleared())
    RDMAD_RETURN_IF_ERROR(Clear(path, applied.request));
  MakeRoom(request, applied.request, "", applied.own);
  applied.request.MergeFrom(request);
  applied.request.set_profile(Printable(name));
  return applied;
}

}  // namespace rdmad::profiles

#include "config/setting.h"

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "config/keys.h"

namespace rdmad::config {
namespace {

absl::Status SetList(google::protobuf::Message& owner,
                     const google::protobuf::FieldDescriptor& field, std::string_view text) {
  owner.GetReflection()->ClearField(&owner, &field);
  const auto marks = absl::ByAnyChar(field.name() == "shape" ? ",xX()[] " : ",");
  for (const absl::string_view item : absl::StrSplit(ToAbsl(text), marks, absl::SkipEmpty())) {
    RDMAD_RETURN_IF_ERROR(SetScalar(owner, field, std::string(item)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplySetting(std::string_view assignment, v1::CreateEndpointRequest& request) {
  const size_t sign = assignment.find('=');
  if (sign == std::string_view::npos) {
    return absl::InvalidArgumentError(Quote(assignment) + " has no value; write KEY=VALUE");
  }
  const std::string path =
      absl::StrReplaceAll(ToAbsl(Trim(assignment.substr(0, sign))), {{"-", "_"}});
  const std::string_view text = Trim(assignment.substr(sign + 1));
  const std::vector<std::string> names = absl::StrSplit(path, '.');
  if (names.size() == 1 &&
      v1::CreateEndpointRequest::descriptor()->FindFieldByName(path) == nullptr) {
    RDMAD_ASSIGN_OR_RETURN((*request.mutable_parameters())[path], ParseParameter(text));
    return absl::OkStatus();
  }
  google::protobuf::Message* owner = &request;
  std::string spelled;
  for (const std::string& name : names) {
    RDMAD_ASSIGN_OR_RETURN(const Key key, FindKey(*owner->GetDescriptor(), name));
    const google::protobuf::FieldDescriptor& field = *key.field;
    const bool is_last = &name == &names.back();
    spelled += field.name();
    if (is_last != IsScalar(field) || (!is_last && field.is_repeated())) break;
    if (!is_last) {
      owner = owner->GetReflection()->MutableMessage(owner, &field);
      spelled += '.';
      continue;
    }
    RDMAD_RETURN_IF_ERROR((field.is_repeated() ? SetList : SetScalar)(*owner, field, text));
    if (!IsShown(*owner, field)) request.add_cleared(spelled);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      Quote(path) + " is no single setting; name one like image.fill, or put it in a profile");
}

}  // namespace rdmad::config

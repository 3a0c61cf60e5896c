// Between one of the API's enums and an array of what its values stand for, from 1 on.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace rdmad {

// 0, which leaves the choice open, passes.
inline absl::Status CheckEnum(std::string_view field, const google::protobuf::EnumDescriptor& type,
                              int value) {
  if (type.FindValueByNumber(value) != nullptr) return absl::OkStatus();
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) names.emplace_back(type.value(i)->name());
  return InvalidField(field, absl::StrFormat("%s is %d; give %s, or leave it out", field, value,
                                             absl::StrJoin(names, " or ")));
}

// Leaves `target` alone if `value` is unspecified.
template <typename Enum, typename Values, typename Target>
absl::Status ParseEnum(std::string_view field, Enum value, const Values& values, Target& target) {
  RDMAD_RETURN_IF_ERROR(CheckEnum(field, *google::protobuf::GetEnumDescriptor<Enum>(), value));
  if (value != 0) target = values.at(value - 1);
  return absl::OkStatus();
}

template <typename Enum, typename Values, typename Value>
Enum EnumOf(const Values& values, const Value& value) {
  return static_cast<Enum>(std::find(values.begin(), values.end(), value) - values.begin() + 1);
}

}  // namespace rdmad

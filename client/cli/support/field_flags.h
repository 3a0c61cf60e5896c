// rdmactl's names for the API's fields.
#pragma once

#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>

namespace rdmad::cli {

// These two are for a field of Options. An optional bool is one that is on by default.
inline bool TurnsOff(const google::protobuf::FieldDescriptor& field) {
  return field.type() == field.TYPE_BOOL && field.has_presence();
}
std::string FlagOfOption(const google::protobuf::FieldDescriptor& field);

// A message of the daemon's, with flags in place of fields. What it quotes stays as it is.
std::string WithFlagNames(std::string_view message);

}  // namespace rdmad::cli

// Values as people type them, in a flag or a file, into the API's fields.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace rdmad::config {

// Whether one word gives its value, as for a number or a duration.
bool IsScalar(const google::protobuf::FieldDescriptor& field);

// Adds to a repeated field. Numbers may be hex, and in a field whose name ends in "_bytes" may have
// a unit.
absl::Status SetScalar(google::protobuf::Message& message,
                       const google::protobuf::FieldDescriptor& field, std::string_view text);

// In any case. The unspecified value has no name here.
absl::StatusOr<int> ParseEnumName(const google::protobuf::EnumDescriptor& type,
                                  std::string_view text);
// In lower case, with `separator` between them.
std::string EnumNames(const google::protobuf::EnumDescriptor& type, const char* separator);

// Whether a string field can carry it.
bool IsUtf8(std::string_view text);

// Whether the message tells the field's value from one that was not given.
bool IsShown(const google::protobuf::Message& message,
             const google::protobuf::FieldDescriptor& field);

// A profile's parameter: a number, a size, true or false.
absl::StatusOr<uint64_t> ParseParameter(std::string_view text);

}  // namespace rdmad::config

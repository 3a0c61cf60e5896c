// Which field a key in a file stands for.
#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "absl/status/statusor.h"

namespace rdmad::config {

struct Key {
  // Of a Declaration: the part that has the field.
  const google::protobuf::FieldDescriptor* part = nullptr;
  const google::protobuf::FieldDescriptor* field = nullptr;
};

// By the field's name, or by the one that it has in JSON. The error suggests the nearest.
absl::StatusOr<Key> FindKey(const google::protobuf::Descriptor& type, std::string_view name);

std::string FirstKey(const google::protobuf::Descriptor& type);

}  // namespace rdmad::config

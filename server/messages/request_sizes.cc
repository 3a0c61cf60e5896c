#include "server/messages/request_sizes.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"

namespace rdmad {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int kLongestList = 256;
// Whatever --max-readers says.
constexpr int kMostDeclaredReaders = 4096;
// Twice a DNS name with its port.
constexpr size_t kLongestTextBytes = 512;

absl::Status CheckText(const std::string& path, const std::string& text) {
  if (text.size() <= kLongestTextBytes) return absl::OkStatus();
  return InvalidField(path, absl::StrFormat("%s has a text of %d bytes; give at most %d", path,
                                            text.size(), kLongestTextBytes));
}

absl::Status CheckList(const google::protobuf::Message& message, const FieldDescriptor& field,
                       const std::string& path) {
  const int size = message.GetReflection()->FieldSize(message, &field);
  const int most = field.full_name() == "rdmad.v1.CreateEndpointRequest.readers"
                       ? kMostDeclaredReaders
                       : kLongestList;
  if (size > most) {
    return InvalidField(path,
                        absl::StrFormat("%s has %d entries; give at most %d", path, size, most));
  }
  for (int i = 0; i < size && field.type() == FieldDescriptor::TYPE_STRING; ++i) {
    RDMAD_RETURN_IF_ERROR(
        CheckText(path, message.GetReflection()->GetRepeatedString(message, &field, i)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSizes(const google::protobuf::Message& request) {
  std::vector<std::pair<const google::protobuf::Message*, std::string>> unchecked = {
      {&request, ""}};
  while (!unchecked.empty()) {
    const auto [message, prefix] = unchecked.back();
    unchecked.pop_back();
    const google::protobuf::Reflection& values = *message->GetReflection();
    std::vector<const FieldDescriptor*> fields;
    values.ListFields(*message, &fields);
    for (const FieldDescriptor* field : fields) {
      const std::string path = prefix + std::string(field->name());
      if (field->is_repeated()) {
        RDMAD_RETURN_IF_ERROR(CheckList(*message, *field, path));
        for (int i = 0; field->message_type() != nullptr && i < values.FieldSize(*message, field);
             ++i) {
          unchecked.emplace_back(&values.GetRepeatedMessage(*message, field, i),
                                 absl::StrFormat("%s[%d].", path, i));
        }
      } else if (field->type() == FieldDescriptor::TYPE_STRING) {
        RDMAD_RETURN_IF_ERROR(CheckText(path, values.GetString(*message, field)));
      } else if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
        unchecked.emplace_back(&values.GetMessage(*message, field), path + ".");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace rdmad

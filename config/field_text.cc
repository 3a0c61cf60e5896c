#include "config/field_text.h"

#include <google/protobuf/stubs/common.h>
#include <google/protobuf/util/time_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::config {
namespace {

using google::protobuf::FieldDescriptor;

absl::StatusOr<uint64_t> ParseWhole(const FieldDescriptor& field, std::string_view text,
                                    uint64_t most) {
  RDMAD_ASSIGN_OR_RETURN(const uint64_t value,
                         field.name().ends_with("_bytes") ? ParseBytes(text) : ParseNumber(text));
  RDMAD_RETURN_IF_ERROR(CheckNoLeadingZero(Trim(text)));
  RDMAD_RETURN_IF_ERROR(CheckRange("it", value, 0, most));
  return value;
}

absl::StatusOr<bool> ParseTruth(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(ToAbsl(Trim(text)));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return absl::InvalidArgumentError(Quote(text) + " is neither true nor false; write one of those");
}

absl::Status CheckIsText(std::string_view text) {
  if (IsUtf8(text) && std::ranges::none_of(text, absl::ascii_iscntrl)) return absl::OkStatus();
  return absl::InvalidArgumentError(Quote(text) +
                                    " is not UTF-8, or has a control character; type it again");
}

}  // namespace

bool IsScalar(const FieldDescriptor& field) {
  return field.message_type() == nullptr ||
         field.message_type() == google::protobuf::Duration::descriptor();
}

absl::Status SetScalar(google::protobuf::Message& message, const FieldDescriptor& field,
                       std::string_view text) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      RDMAD_RETURN_IF_ERROR(CheckIsText(text));
      if (field.is_repeated()) {
        fields.AddString(&message, &field, std::string(text));
      } else {
        fields.SetString(&message, &field, std::string(text));
      }
      break;
    case FieldDescriptor::CPPTYPE_UINT32: {
      RDMAD_ASSIGN_OR_RETURN(const uint64_t value, ParseWhole(field, text, UINT32_MAX));
      fields.SetUInt32(&message, &field, value);
      break;
    }
    case FieldDescriptor::CPPTYPE_UINT64: {
      RDMAD_ASSIGN_OR_RETURN(const uint64_t value, ParseWhole(field, text, UINT64_MAX));
      field.is_repeated() ? fields.AddUInt64(&message, &field, value)
                          : fields.SetUInt64(&message, &field, value);
      break;
    }
    case FieldDescriptor::CPPTYPE_BOOL: {
      RDMAD_ASSIGN_OR_RETURN(const bool value, ParseTruth(text));
      fields.SetBool(&message, &field, value);
      break;
    }
    case FieldDescriptor::CPPTYPE_ENUM: {
      RDMAD_ASSIGN_OR_RETURN(const int value, ParseEnumName(*field.enum_type(), text));
      fields.SetEnumValue(&message, &field, value);
      break;
    }
    case FieldDescriptor::CPPTYPE_MESSAGE: {
      RDMAD_ASSIGN_OR_RETURN(const auto time, ParseDuration(text));
      fields.MutableMessage(&message, &field)
          ->CopyFrom(google::protobuf::util::TimeUtil::NanosecondsToDuration(time.count()));
      break;
    }
    default:
      return absl::InternalError("no value of type " + std::string(field.type_name()) + " is read");
  }
  return absl::OkStatus();
}

bool IsShown(const google::protobuf::Message& message, const FieldDescriptor& field) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  return field.is_repeated() ? fields.FieldSize(message, &field) > 0
                             : fields.HasField(message, &field);
}

absl::StatusOr<uint64_t> ParseParameter(std::string_view text) {
  if (const absl::StatusOr<bool> truth = ParseTruth(text); truth.ok()) return *truth ? 1 : 0;
  RDMAD_RETURN_IF_ERROR(CheckNoLeadingZero(Trim(text)));
  return ParseBytes(text);
}

absl::StatusOr<int> ParseEnumName(const google::protobuf::EnumDescriptor& type,
                                  std::string_view text) {
  const auto* value = type.FindValueByName(
      absl::StrReplaceAll(absl::AsciiStrToUpper(ToAbsl(Trim(text))), {{"-", "_"}}));
  if (value != nullptr && value->number() != 0) return value->number();
  return absl::InvalidArgumentError(Quote(text) + " is not known; give " + EnumNames(type, " or "));
}

std::string EnumNames(const google::protobuf::EnumDescriptor& type, const char* separator) {
  std::string names;
  for (int i = 1; i < type.value_count(); ++i) {
    names += (i > 1 ? separator : "") + absl::AsciiStrToLower(type.value(i)->name());
  }
  return names;
}

bool IsUtf8(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return true;
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const google::protobuf::LogSilencer silencer;
#endif
  google::protobuf::BytesValue bytes;
  bytes.set_value(std::string(text));
  return google::protobuf::StringValue().ParseFromString(bytes.SerializeAsString());
}

}  // namespace rdmad::config

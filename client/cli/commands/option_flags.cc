#include "client/cli/commands/option_flags.h"

#include <google/protobuf/descriptor.pb.h>

#include <map>

#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "client/cli/support/field_flags.h"
#include "client/cli/support/flags.h"
#include "config/field_text.h"
#include "proto/options_source.h"

namespace rdmad::cli {
namespace {

using google::protobuf::FieldDescriptor;

// Where a flag's range departs from what its field would make it.
std::optional<Range> RangeOf(const FieldDescriptor& field) {
  switch (field.number()) {
    case v1::Options::kCounterOffsetBytesFieldNumber:
    case v1::Options::kTrafficClassFieldNumber:
    case v1::Options::kServiceLevelFieldNumber:
      return Range();
    case v1::Options::kPortFieldNumber:
      return Range{1, UINT8_MAX};
    case v1::Options::kCounterBytesFieldNumber:
      return Range{1, 8};
    default:
      return std::nullopt;
  }
}

// The first sentence of each field's comment, by the field's index. Generated code has no comments.
std::map<int, std::string> ReadHelp() {
  google::protobuf::FileDescriptorSet files;
  static_cast<void>(files.ParseFromArray(kOptionsSource, sizeof(kOptionsSource)));
  std::map<int, std::string> help;
  for (const auto& place : files.file(0).source_code_info().location()) {
    if (place.path_size() != 4 || place.path(1) != v1::Options::descriptor()->index() ||
        place.path(2) != google::protobuf::DescriptorProto::kFieldFieldNumber) {
      continue;
    }
    const std::string comment = absl::StrReplaceAll(place.leading_comments(), {{"\n", ""}}) + " ";
    help[place.path(3)] = Trim(std::string_view(comment).substr(0, comment.find(". ")));
  }
  return help;
}

Flag FlagOf(const FieldDescriptor& field, std::string help, v1::Options* options) {
  const google::protobuf::Reflection* const values = v1::Options::GetReflection();
  const std::string own(field.name());
  const bool turns_off = TurnsOff(field);
  std::string name = FlagOfOption(field);
  const auto from_text = [=, &field](const std::string& text) {
    return config::SetScalar(*options, field, text);
  };
  switch (field.type()) {
    case FieldDescriptor::TYPE_BOOL:
      return Switch(name, turns_off ? "Turns this off. " + help : help,
                    [=, &field] { values->SetBool(options, &field, !turns_off); });
    case FieldDescriptor::TYPE_STRING:
      return TextFlag(name, own.ends_with("_bits") ? "HIGH:LOW" : "NAME", help,
                      [=, &field](auto& text) { values->SetString(options, &field, text); });
    case FieldDescriptor::TYPE_ENUM:
      return {name, config::EnumNames(*field.enum_type(), "|"), help, from_text};
    case FieldDescriptor::TYPE_MESSAGE:
      return {name, "DURATION", help, from_text};
    default:
      break;
  }
  const bool is_wide = field.type() == field.TYPE_UINT64;
  // Without presence, 0 would quietly stand for the default.
  const Range usual{field.has_presence() ? 0U : 1U, is_wide ? UINT64_MAX : UINT32_MAX};
  return (own.ends_with("_bytes") ? BytesFlag : NumberFlag)(
      std::move(name), std::move(help), RangeOf(field).value_or(usual), [=, &field](uint64_t n) {
        is_wide ? values->SetUInt64(options, &field, n) : values->SetUInt32(options, &field, n);
      });
}

}  // namespace

std::vector<Flag> OptionFlags(v1::Options& options) {
  const google::protobuf::Descriptor& type = *v1::Options::descriptor();
  std::map<int, std::string> help = ReadHelp();
  std::vector<Flag> flags;
  flags.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) {
    flags.push_back(FlagOf(*type.field(i), std::move(help[i]), &options));
  }
  return flags;
}

}  // namespace rdmad::cli

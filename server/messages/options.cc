#include "server/messages/options.h"

#include <google/protobuf/util/time_util.h>

#include <array>
#include <type_traits>

#include "base/text.h"
#include "profiles/formats.h"
#include "server/messages/enums.h"
#include "server/messages/requests.h"

namespace rdmad {
namespace {

using google::protobuf::Duration;
using google::protobuf::FieldDescriptor;

constexpr std::array kIsLittleEndian = {false, true};

// The data plane's enums have the API's values in the same order, without the unspecified one.
template <typename T>
concept OptionEnum = std::is_enum_v<T>;

const FieldDescriptor* FindOption(const char* name) {
  return v1::Options::descriptor()->FindFieldByName(name);
}

// A field that is set. There is a Read for each type of member.
class OptionReader {
 public:
  OptionReader(const v1::Options& options, const FieldDescriptor* field)
      : options_(options), field_(field), path_("options." + std::string(field->name())) {}

  absl::Status Read(bool& member) const { return Take(values_.GetBool(options_, field_), member); }
  absl::Status Read(uint32_t& member) const {
    return Take(values_.GetUInt32(options_, field_), member);
  }
  absl::Status Read(uint64_t& member) const {
    return Take(values_.GetUInt64(options_, field_), member);
  }
  absl::Status Read(std::string& member) const {
    return Take(values_.GetString(options_, field_), member);
  }
  absl::Status Read(std::chrono::nanoseconds& member) const {
    return Take(DurationOf(static_cast<const Duration&>(values_.GetMessage(options_, field_))),
                member);
  }
  absl::Status Read(BitField& member) const {
    const absl::StatusOr<BitField> bits = BitField::Parse(values_.GetString(options_, field_));
    return bits.ok() ? Take(*bits, member) : InField(path_, bits.status());
  }
  template <typename Tag>
  absl::Status Read(Uint24<Tag>& member) const {
    RDMAD_ASSIGN_OR_RETURN(member, Uint24<Tag>::Check(path_, values_.GetUInt32(options_, field_)));
    return absl::OkStatus();
  }
  template <OptionEnum Enum>
  absl::Status Read(Enum& member) const {
    const int value = values_.GetEnumValue(options_, field_);
    RDMAD_RETURN_IF_ERROR(CheckEnum(path_, *field_->enum_type(), value));
    return Take(static_cast<Enum>(value - 1), member);
  }
  template <typename T>
  absl::Status Read(std::optional<T>& member) const {
    return Read(member.emplace());
  }

 private:
  template <typename T>
  static absl::Status Take(T value, T& member) {
    member = std::move(value);
    return absl::OkStatus();
  }

  const v1::Options& options_;
  const FieldDescriptor* const field_;
  const std::string path_;
  const google::protobuf::Reflection& values_ = *v1::Options::GetReflection();
};

// The other way.
class OptionWriter {
 public:
  OptionWriter(v1::Options& options, const FieldDescriptor* field)
      : options_(&options), field_(field) {}

  void Write(bool value) const { values_.SetBool(options_, field_, value); }
  void Write(uint32_t value) const { values_.SetUInt32(options_, field_, value); }
  void Write(uint64_t value) const { values_.SetUInt64(options_, field_, value); }
  void Write(const std::string& value) const {
    values_.SetString(options_, field_, Printable(value));
  }
  void Write(std::chrono::nanoseconds value) const {
    values_.MutableMessage(options_, field_)
        ->CopyFrom(google::protobuf::util::TimeUtil::NanosecondsToDuration(value.count()));
  }
  void Write(const BitField& value) const { Write(value.ToString()); }
  template <typename Tag>
  void Write(Uint24<Tag> value) const {
    Write(value.value());
  }
  template <OptionEnum Enum>
  void Write(Enum value) const {
    values_.SetEnumValue(options_, field_, static_cast<int>(value) + 1);
  }
  template <typename T>
  void Write(const std::optional<T>& value) const {
    value ? Write(*value) : values_.ClearField(options_, field_);
  }

 private:
  v1::Options* const options_;
  const FieldDescriptor* const field_;
  const google::protobuf::Reflection& values_ = *v1::Options::GetReflection();
};

auto WritingTo(v1::Options& options) {
  return [&options](const char* name, const auto& member) {
    OptionWriter(options, FindOption(name)).Write(member);
  };
}

// Three fields make this one member.
absl::Status ParseCounter(const v1::Options& options, Framing& framing) {
  if (options.counter_bytes() == 0 && options.counter_offset_bytes() == 0 &&
      options.counter_byte_order() == v1::Options::BYTE_ORDER_UNSPECIFIED) {
    return absl::OkStatus();
  }
  framing.payload_counter = {.offset = options.counter_offset_bytes(),
                             .bytes = options.counter_bytes()};
  return ParseEnum("options.counter_byte_order", options.counter_byte_order(), kIsLittleEndian,
                   framing.payload_counter->little_endian);
}

// `metadata` is set already if the request has a layout.
absl::Status ParseMetadata(const v1::Options& options, std::optional<MetadataFormat>& metadata) {
  RDMAD_RETURN_IF_ERROR(
      CheckEnum("options.metadata", *v1::Options::Metadata_descriptor(), options.metadata()));
  if (options.metadata() == v1::Options::NONE) metadata.reset();
  if (options.metadata() == v1::Options::HOLOSCAN) metadata = profiles::HoloscanMetadata();
  if (options.metadata() != v1::Options::DESCRIBED || metadata) return absl::OkStatus();
  return InvalidField("options.metadata",
                      "options.metadata is to be described; give a profile with a metadata_layout");
}

}  // namespace

absl::Status ParseOptions(const v1::Options& options, EndpointConfig& config) {
  absl::Status status;
  ForEachOption(config, [&](const char* name, auto& member) {
    const FieldDescriptor* const field = FindOption(name);
    if (v1::Options::GetReflection()->HasField(options, field)) {
      status.Update(OptionReader(options, field).Read(member));
    }
  });
  status.Update(ParseCounter(options, config.framing));
  status.Update(ParseMetadata(options, config.framing.metadata));
  return status;
}

v1::Options OptionsAskedFor(const EndpointConfig& config) {
  v1::Options options;
  ForEachOption(config, WritingTo(options));
  const std::optional<MetadataFormat>& metadata = config.framing.metadata;
  options.set_metadata(!metadata                                  ? v1::Options::NONE
                       : metadata == profiles::HoloscanMetadata() ? v1::Options::HOLOSCAN
                                                                  : v1::Options::DESCRIBED);
  if (const std::optional<PayloadCounter>& counter = config.framing.payload_counter) {
    options.set_counter_bytes(counter->bytes);
    options.set_counter_offset_bytes(counter->offset);
    options.set_counter_byte_order(
        EnumOf<v1::Options::ByteOrder>(kIsLittleEndian, counter->little_endian));
  }
  return options;
}

v1::Options OptionsInForce(const EndpointConfig& config, const EndpointSettings& settings) {
  v1::Options options = OptionsAskedFor(config);
  ForEachOptionInForce(settings, WritingTo(options));
  return options;
}

}  // namespace rdmad

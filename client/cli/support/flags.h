// Makers of the kinds of flag that commands have. Each hands its parsed value to `set`.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "client/cli/support/command.h"

namespace rdmad::cli {

template <typename T>
using Setter = std::function<void(T)>;

struct Range {
  uint64_t least = 0;
  uint64_t most = UINT32_MAX;
};
// For fields in which the API takes 0 to mean the default.
inline constexpr Range kPositive{.least = 1};
inline constexpr Range kAny64{.most = UINT64_MAX};
inline constexpr Range kPositive64{1, UINT64_MAX};

// The endpoint that a command is about.
Flag NameArgument(Setter<const std::string&> set);
Flag Optional(Flag flag);
Flag FileArgument(std::string help, Setter<const std::string&> set);
Flag GenerationFlag(Setter<uint64_t> set);
Flag ReaderFlag(std::string help, Setter<const std::string&> set);
Flag CreateReaderFlag(std::function<void()> set);
Flag RestartTimeoutFlag(Setter<std::chrono::nanoseconds> set);
Flag InStreamFlag(std::function<void()> set);

Flag Switch(std::string name, std::string help, std::function<void()> set);
// Printable ASCII only, which all names and addresses in the API are.
Flag TextFlag(std::string name, std::string value_name, std::string help,
              Setter<const std::string&> set);
// Never empty, or an unset variable in a script would pass for a choice.
Flag PathFlag(std::string name, std::string help, Setter<const std::string&> set);
// Decimal or hex.
Flag NumberFlag(std::string name, std::string help, Range range, Setter<uint64_t> set);
// Like 4096 or 4KiB.
Flag BytesFlag(std::string name, std::string help, Range range, Setter<uint64_t> set);
Flag DurationFlag(std::string name, std::string help, Setter<std::chrono::nanoseconds> set);
// Like 0.01 or 1%.
Flag ChanceFlag(std::string name, std::string help, Setter<double> set);

// One of an API enum's names, in either case.
Flag EnumFlag(std::string name, std::string help, const google::protobuf::EnumDescriptor& type,
              Setter<int> set);
template <typename Enum>
Flag EnumFlag(std::string name, std::string help, Setter<Enum> set) {
  return EnumFlag(std::move(name), std::move(help), *google::protobuf::GetEnumDescriptor<Enum>(),
                  [set = std::move(set)](int value) { set(static_cast<Enum>(value)); });
}
inline Flag EngineFlag(std::string help, Setter<v1::Endpoint::Engine> set) {
  return EnumFlag("--engine", std::move(help), std::move(set));
}

}  // namespace rdmad::cli

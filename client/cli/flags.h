// Makers of the kinds of flag that commands have. Each hands its parsed value to `set`.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "client/cli/command.h"

namespace rdmad::cli {

template <typename T>
using Setter = std::function<void(T)>;

struct Range {
  uint64_t least = 0;
  uint64_t most = UINT32_MAX;
};

// The endpoint that a command is about.
Flag NameArgument(Setter<const std::string&> set);
Flag FileArgument(std::string help, Setter<const std::string&> set);
Flag GenerationFlag(Setter<uint64_t> set);
Flag ReaderFlag(std::string help, Setter<const std::string&> set);
Flag InStreamFlag(std::function<void()> set);

Flag Switch(std::string name, std::string help, std::function<void()> set);
// Printable ASCII only, which all names and addresses in the API are.
Flag TextFlag(std::string name, std::string value_name, std::string help,
              Setter<const std::string&> set);
// Decimal or hex.
Flag NumberFlag(std::string name, std::string help, Range range, Setter<uint64_t> set);
// Like 4096 or 4KiB.
Flag BytesFlag(std::string name, std::string help, Range range, Setter<uint64_t> set);
Flag DurationFlag(std::string name, std::string help, Setter<std::chrono::nanoseconds> set);
Flag EngineFlag(std::string help, Setter<v1::Endpoint::Engine> set);

}  // namespace rdmad::cli

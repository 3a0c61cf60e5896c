#include "client/cli/support/flags.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "config/field_text.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

using NumberParser = absl::StatusOr<uint64_t> (*)(std::string_view);

auto InRange(NumberParser parse, Range range, Setter<uint64_t> set) {
  return [=, set = std::move(set)](const std::string& text) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(const uint64_t value, parse(text));
    RDMAD_RETURN_IF_ERROR(CheckNoLeadingZero(text));
    RDMAD_RETURN_IF_ERROR(CheckRange("it", value, range.least, range.most));
    set(value);
    return absl::OkStatus();
  };
}

auto AsName(Setter<const std::string&> set) {
  return [set = std::move(set)](const std::string& name) {
    RDMAD_RETURN_IF_ERROR(CheckEndpointName("it", name));
    set(name);
    return absl::OkStatus();
  };
}

}  // namespace

Flag NameArgument(Setter<const std::string&> set) {
  return {"NAME", "TEXT", "The endpoint", AsName(std::move(set)), /*required=*/true};
}

Flag Optional(Flag flag) {
  flag.required = false;
  return flag;
}

Flag FileArgument(std::string help, Setter<const std::string&> set) {
  return {"FILE", "PATH", std::move(help),
          [set = std::move(set)](const std::string& path) {
            if (path.empty()) return absl::InvalidArgumentError("it is empty; name a file");
            if (path == "-") {
              return absl::InvalidArgumentError("a recording is files, and no stream; name one");
            }
            set(path);
            return absl::OkStatus();
          },
          /*required=*/true};
}

Flag PathFlag(std::string name, std::string help, Setter<const std::string&> set) {
  return {std::move(name), "PATH", std::move(help),
          [set = std::move(set)](const std::string& path) {
            if (path.empty()) return absl::InvalidArgumentError("it is empty; name a file");
            set(path);
            return absl::OkStatus();
          }};
}

Flag ReaderFlag(std::string help, Setter<const std::string&> set) {
  return {"--reader", "NAME", std::move(help), AsName(std::move(set))};
}

Flag CreateReaderFlag(std::function<void()> set) {
  return Switch("--create-reader", "Make that reader even if its name is nearly another's",
                std::move(set));
}

Flag RestartTimeoutFlag(Setter<std::chrono::nanoseconds> set) {
  return DurationFlag("--restart-timeout",
                      "How long a named reader waits for the daemon to come back (default: 60s)",
                      std::move(set));
}

Flag InStreamFlag(std::function<void()> set) {
  return Switch("--in-stream", "Take payloads through gRPC, even if shared memory is at hand",
                std::move(set));
}

Flag GenerationFlag(Setter<uint64_t> set) {
  return NumberFlag("--generation", "Refuse unless the endpoint is at this generation",
                    {1, UINT64_MAX}, std::move(set));
}

Flag Switch(std::string name, std::string help, std::function<void()> set) {
  return {std::move(name), "", std::move(help), [set = std::move(set)](const std::string&) {
            set();
            return absl::OkStatus();
          }};
}

Flag TextFlag(std::string name, std::string value_name, std::string help,
              Setter<const std::string&> set) {
  return {std::move(name), std::move(value_name), std::move(help),
          [set = std::move(set)](const std::string& typed) {
            const std::string text(Trim(typed));
            if (text.empty() || Printable(text) != text) {
              return absl::InvalidArgumentError(Quote(typed) +
                                                " is empty or not plain ASCII; type it again");
            }
            set(text);
            return absl::OkStatus();
          }};
}

Flag NumberFlag(std::string name, std::string help, Range range, Setter<uint64_t> set) {
  return {std::move(name), "N", std::move(help), InRange(ParseNumber, range, std::move(set))};
}

Flag BytesFlag(std::string name, std::string help, Range range, Setter<uint64_t> set) {
  return {std::move(name), "BYTES", std::move(help), InRange(ParseBytes, range, std::move(set))};
}

Flag DurationFlag(std::string name, std::string help, Setter<std::chrono::nanoseconds> set) {
  return {std::move(name), "DURATION", std::move(help),
          [set = std::move(set)](const std::string& text) -> absl::Status {
            RDMAD_ASSIGN_OR_RETURN(const auto duration, ParseDuration(text));
            set(duration);
            return absl::OkStatus();
          }};
}

Flag ChanceFlag(std::string name, std::string help, Setter<double> set) {
  return {std::move(name), "CHANCE", std::move(help),
          [set = std::move(set)](const std::string& text) {
            absl::string_view number = ToAbsl(Trim(text));
            const double whole = absl::ConsumeSuffix(&number, "%") ? 100 : 1;
            double value = 0;
            if (!absl::SimpleAtod(number, &value) || !(value >= 0 && value <= whole)) {
              return absl::InvalidArgumentError(Quote(text) +
                                                " is no chance; give 0 to 1, like 0.01 or 1%");
            }
            set(value / whole);
            return absl::OkStatus();
          }};
}

Flag EnumFlag(std::string name, std::string help, const google::protobuf::EnumDescriptor& type,
              Setter<int> set) {
  return {std::move(name), config::EnumNames(type, "|"), std::move(help),
          [&type, set = std::move(set)](const std::string& text) -> absl::Status {
            RDMAD_ASSIGN_OR_RETURN(const int value, config::ParseEnumName(type, text));
            set(value);
            return absl::OkStatus();
          }};
}

}  // namespace rdmad::cli

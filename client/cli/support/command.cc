#include "client/cli/support/command.h"

#include "absl/strings/cord.h"
#include "base/text.h"

namespace rdmad::cli {
namespace {

constexpr const char* kUsageTag = "rdmad/usage";

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status error = absl::InvalidArgumentError(ToAbsl(message));
  error.SetPayload(kUsageTag, absl::Cord());
  return error;
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(kUsageTag).has_value(); }

}  // namespace rdmad::cli

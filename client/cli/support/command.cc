#include "client/cli/support/command.h"

#include "absl/strings/cord.h"
#include "base/text.h"

namespace rdmad::cli {
namespace {

constexpr const char* kUsageTag = "rdmad/usage";
constexpr const char* kIncompleteTag = "rdmad/incomplete";
constexpr const char* kKeysTag = "rdmad/keys";

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status error = absl::InvalidArgumentError(ToAbsl(message));
  error.SetPayload(kUsageTag, absl::Cord());
  return error;
}

absl::Status Incomplete(std::string_view message) {
  absl::Status error = absl::DataLossError(ToAbsl(message));
  error.SetPayload(kIncompleteTag, absl::Cord());
  return error;
}

absl::Status AboutKeys(absl::Status status) {
  status.SetPayload(kKeysTag, absl::Cord());
  return status;
}

bool IsAboutKeys(const absl::Status& status) { return status.GetPayload(kKeysTag).has_value(); }

bool IsIncomplete(const absl::Status& status) {
  return status.GetPayload(kIncompleteTag).has_value();
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(kUsageTag).has_value(); }

}  // namespace rdmad::cli

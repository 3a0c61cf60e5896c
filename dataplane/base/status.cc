#include "dataplane/base/status.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/str_format.h"

namespace rdmad {
namespace {

// absl::ErrnoToStatusCode would turn ENOENT into NOT_FOUND and EADDRINUSE into ALREADY_EXISTS,
// which callers of the API take to be about the endpoint that they named.
absl::StatusCode CodeOf(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
      return absl::StatusCode::kPermissionDenied;
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOMEM:
    case ENOSPC:
      return absl::StatusCode::kResourceExhausted;
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ETIMEDOUT:
      return absl::StatusCode::kUnavailable;
    default:
      return absl::StatusCode::kFailedPrecondition;
  }
}

}  // namespace

absl::Status SystemError(int error, std::string_view what, std::string_view cure) {
  if (error == EMFILE) cure = "raise the limit on open files (ulimit -n, or LimitNOFILE=)";
  return {CodeOf(error), absl::StrFormat("%s: %s%s%s", what, std::generic_category().message(error),
                                         cure.empty() ? "" : "; ", cure)};
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  return {status.code(), absl::StrFormat("%s: %s", context, status.message())};
}

absl::Status CheckRange(std::string_view field, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("%s is %d; give a value from %d to %d", field, value, least, most));
}

}  // namespace rdmad

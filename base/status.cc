#include "base/status.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/cord.h"
#include "absl/strings/str_format.h"

namespace rdmad {
namespace {

constexpr const char* kFieldPayload = "rdmad/field";
constexpr const char* kNotYetPayload = "rdmad/not_yet";
constexpr const char* kUnsupportedPayload = "rdmad/unsupported";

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
  absl::Status led(status.code(), absl::StrFormat("%s: %s", context, status.message()));
  status.ForEachPayload(
      [&](absl::string_view kind, const absl::Cord& payload) { led.SetPayload(kind, payload); });
  return led;
}

absl::Status AboutField(std::string_view path, absl::Status status) {
  if (!status.ok()) status.SetPayload(kFieldPayload, absl::Cord(std::string(path)));
  return status;
}

absl::Status InField(std::string_view path, const absl::Status& status) {
  return AboutField(path, WithContext(path, status));
}

absl::Status InvalidField(std::string_view path, std::string_view message) {
  return AboutField(path, absl::InvalidArgumentError(std::string(message)));
}

std::string FieldOf(const absl::Status& status) {
  return std::string(status.GetPayload(kFieldPayload).value_or(absl::Cord()));
}

absl::Status NotYet(absl::Status status) {
  status.SetPayload(kNotYetPayload, absl::Cord());
  return status;
}

bool IsNotYet(const absl::Status& status) { return status.GetPayload(kNotYetPayload).has_value(); }

absl::Status Unsupported(absl::Status status) {
  status.SetPayload(kUnsupportedPayload, absl::Cord());
  return status;
}

bool IsUnsupported(const absl::Status& status) {
  return status.GetPayload(kUnsupportedPayload).has_value();
}

absl::Status CheckRange(std::string_view field, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return InvalidField(
      field, absl::StrFormat("%s is %d; give a value from %d to %d", field, value, least, most));
}

}  // namespace rdmad

#include "dataplane/engines/error_kinds.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "dataplane/endpoint_status.h"
#include "dataplane/engines/timer_codes.h"

namespace rdmad {
namespace {

constexpr const char* kOversized = "rdmad/oversized";
constexpr const char* kSilentPeer = "rdmad/silent_peer";

absl::Status Tagged(const char* kind, absl::Status error) {
  error.SetPayload(kind, absl::Cord());
  return error;
}

}  // namespace

absl::Status OversizedError(const std::string& message) {
  return Tagged(kOversized, absl::FailedPreconditionError(message));
}

absl::Status SilentPeerError(uint32_t retry_count, uint8_t ack_timeout_code) {
  return Tagged(kSilentPeer,
                absl::UnavailableError(absl::StrFormat(
                    "the peer did not acknowledge a message in %d tries of %s; check that it is "
                    "up and connected to this endpoint's current QPN, PSN and GID, and that every "
                    "hop carries the MTU",
                    retry_count + 1, FormatDuration(AckTimeout(ack_timeout_code)))));
}

bool IsOversizedError(const absl::Status& error) {
  return error.GetPayload(kOversized).has_value();
}

bool IsSilentPeerError(const absl::Status& error) {
  return error.GetPayload(kSilentPeer).has_value();
}

}  // namespace rdmad

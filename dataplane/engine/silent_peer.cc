#include "dataplane/engine/silent_peer.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_format.h"
#include "dataplane/base/text.h"

namespace rdmad {
namespace {

constexpr const char* kSilentPeer = "rdmad/silent_peer";

}  // namespace

absl::Status SilentPeerError(uint32_t retry_count, std::chrono::nanoseconds ack_timeout) {
  absl::Status error = absl::UnavailableError(
      absl::StrFormat("the peer did not acknowledge a message in %d tries of %s; check that it is "
                      "up and connected to this endpoint's current QPN, PSN and GID",
                      retry_count + 1, FormatDuration(ack_timeout)));
  error.SetPayload(kSilentPeer, absl::Cord());
  return error;
}

bool IsSilentPeerError(const absl::Status& error) {
  return error.GetPayload(kSilentPeer).has_value();
}

}  // namespace rdmad

#include "dataplane/worker/completion_errors.h"

#include "absl/strings/str_format.h"
#include "dataplane/engines/error_kinds.h"
#include "dataplane/engines/timer_codes.h"
#include "dataplane/worker/work_id.h"

namespace rdmad {
namespace {

absl::Status ExplainCaptureFailure(const Completion& completion) {
  if (IsOversizedMessage(completion)) {
    return OversizedError(
        "a packet came that is longer than the link's MTU was when the endpoint was created; "
        "create it again, with a slot_bytes that holds such datagrams");
  }
  return absl::InternalError(
      absl::StrFormat("a receive failed with \"%s\"; reset the endpoint, and see the kernel log",
                      completion.detail != nullptr ? completion.detail : "no detail"));
}

}  // namespace

bool IsOversizedMessage(const Completion& completion) {
  return !WorkTag::IsSend(completion.id) && completion.status == CompletionStatus::kMessageTooLarge;
}

absl::Status ExplainCompletion(const Completion& completion, const EndpointConfig& config,
                               uint64_t slot_bytes) {
  if (config.captures_udp()) return ExplainCaptureFailure(completion);
  const bool send = WorkTag::IsSend(completion.id);
  if (IsOversizedMessage(completion)) {
    return OversizedError(absl::StrFormat(
        "the peer sent a message %s, but a slot holds %d bytes; create "
        "the endpoint with a larger slot_bytes",
        completion.length > 0 ? absl::StrFormat("of at least %d bytes", completion.length)
                              : "that did not fit (the device does not tell its size)",
        slot_bytes));
  }
  if (completion.status == CompletionStatus::kFlushed) {
    return absl::AbortedError(absl::StrFormat(
        "the queue pair entered the error state, and the device gave no cause; %s, and that both "
        "sides use the same MTU",
        config.region
            ? "check the peer's rkey and address, the region's remote_write and remote_read"
            : "check that the peer uses only SEND"));
  }
  if (completion.status == CompletionStatus::kAccessRefused) {
    return absl::PermissionDeniedError(
        send ? "the peer refused access to its memory; check remote.rkey, remote.iova and the "
               "range, and that its region has remote_write or remote_read"
             : "the device refused the peer access to the region; check the peer's rkey and "
               "address, and the region's remote_write");
  }
  if (send && (completion.status == CompletionStatus::kRefusedByPeer ||
               completion.status == CompletionStatus::kFailedAtPeer)) {
    return absl::FailedPreconditionError(
        "the peer refused a message; check that it fits the peer's receive buffers, that the peer "
        "has a region if it was a WRITE or READ, and that both sides use the same MTU");
  }
  if (completion.status == CompletionStatus::kRetriesExceeded) {
    return SilentPeerError(config.retry_count, AckTimeoutCode(config.ack_timeout));
  }
  if (completion.status == CompletionStatus::kRnrRetriesExceeded) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("the peer had no receive posted in %d tries; make it read faster, or set "
                        "options.rnr_retry_count to 7 to wait for ever",
                        config.rnr_retry_count + 1));
  }
  return absl::InternalError(absl::StrFormat(
      "a %s failed with \"%s\"; check that both sides use the same MTU, and see the kernel log",
      send ? "send" : "receive", completion.detail != nullptr ? completion.detail : "no detail"));
}

}  // namespace rdmad

#include "dataplane/one_sided.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/endpoint_checks.h"

namespace rdmad {
namespace {

// The most that common hardware takes. The peer's own limit is not known.
constexpr uint64_t kLongestPart = 1 << 30;
constexpr uint64_t kMostParts = 1 << 19;

}  // namespace

absl::StatusOr<std::vector<Message>> PlanOneSided(const EndpointStatus& status, Message whole,
                                                  uint64_t remote_offset) {
  if (whole.operation == Operation::kSend) {
    return absl::InvalidArgumentError(
        "a SEND has no remote offset; set the message's operation to kWrite or kRead");
  }
  RDMAD_RETURN_IF_ERROR(CheckCanReach(status, whole.operation, remote_offset, whole.local.length));
  const uint64_t longest = std::min<uint64_t>(status.port_max_message_bytes, kLongestPart);
  if (whole.local.length / longest > kMostParts) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%d bytes are more than %d messages of %d; move them in several calls",
                        whole.local.length, kMostParts, longest));
  }
  whole.rkey = *status.remote->rkey;
  whole.remote_address = status.remote->iova + remote_offset;

  std::vector<Message> parts;
  while (whole.local.length > longest) {
    Message& part = parts.emplace_back(whole);
    part.local.length = longest;
    part.immediate.reset();
    whole.local.data += longest;
    whole.local.address += longest;
    whole.local.length -= longest;
    whole.remote_address += longest;
  }
  parts.push_back(whole);
  return parts;
}

}  // namespace rdmad

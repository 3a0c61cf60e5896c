#include "dataplane/one_sided.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "dataplane/base/range.h"
#include "dataplane/base/status.h"

namespace rdmad {
namespace {

// The most that common hardware takes. The peer's own limit is not known.
constexpr uint64_t kLongestPart = 1 << 30;
constexpr uint64_t kMostParts = 1 << 19;

}  // namespace

absl::Status CheckCanReach(const EndpointStatus& status, Operation operation,
                           uint64_t remote_offset, uint64_t length) {
  RDMAD_RETURN_IF_ERROR(CheckCanPost(status, operation));
  const Address& remote = *status.remote;
  if (!remote.rkey) {
    return absl::FailedPreconditionError(
        "the peer's address has no rkey; create the peer with a region, or connect with "
        "remote.rkey "
        "and remote.iova");
  }
  const uint64_t size =
      std::min(remote.region_bytes.value_or(UINT64_MAX), UINT64_MAX - remote.iova);
  if (RangeFits(remote_offset, length, size)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%d bytes at remote offset %d go past %s; give a range within it", length, remote_offset,
      remote.region_bytes ? absl::StrFormat("the end of the peer's region of %d bytes", size)
                          : "the end of the address space"));
}

absl::StatusOr<std::vector<Message>> PlanOneSided(const EndpointStatus& status, Message whole,
                                                  uint64_t remote_offset) {
  RDMAD_RETURN_IF_ERROR(CheckCanReach(status, whole.operation, remote_offset, whole.local.length));
  const uint64_t longest = std::min<uint64_t>(status.max_send_bytes, kLongestPart);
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

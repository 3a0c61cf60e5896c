#include "dataplane/endpoint_checks.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/range.h"
#include "base/status.h"

namespace rdmad {
namespace {

absl::Status InErrorState(const EndpointStatus& status, std::string_view cure) {
  return absl::FailedPreconditionError(
      absl::StrFormat("the endpoint is in ERROR (%s); %s", status.error.message(), cure));
}

}  // namespace

absl::Status CheckCurrent(const EndpointStatus& status, std::optional<Generation> generation) {
  if (status.state == EndpointState::kDeleted) {
    return absl::NotFoundError("the endpoint has been deleted; create it again");
  }
  if (generation && generation != status.generation) {
    return absl::AbortedError(absl::StrFormat(
        "generation %d is stale: the endpoint has since been reset or created again, and is at "
        "generation %d; get the endpoint, and start over with its new address",
        *generation, status.generation));
  }
  return absl::OkStatus();
}

absl::Status CheckRunning(const EndpointStatus& status, std::optional<Generation> generation) {
  if (status.state != EndpointState::kStopped) return CheckCurrent(status, generation);
  return absl::FailedPreconditionError(
      "the endpoint is stopped for good; when its readers have finished, delete it and create it "
      "again");
}

absl::Status CheckTakesPeer(const EndpointConfig& config) {
  if (!config.captures_udp()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a UDP endpoint only receives, from anyone, so it cannot connect or send; for that, create "
      "one with transport RC or UC");
}

bool IsConnectedTo(const EndpointStatus& status, const Address& remote) {
  if (status.state != EndpointState::kReadyToSend) return false;
  const Address& peer = *status.remote;
  if (remote.rkey && (peer.rkey != remote.rkey || peer.iova != remote.iova)) return false;
  return peer.qpn == remote.qpn && peer.psn == remote.psn && peer.gid == remote.gid &&
         peer.lid == remote.lid && peer.udp_port == remote.udp_port &&
         status.path_mtu_bytes == PathMtu(status.local, remote);
}

absl::Status CheckUnconnected(const EndpointStatus& status) {
  RDMAD_RETURN_IF_ERROR(CheckRunning(status, {}));
  if (status.state == EndpointState::kError) {
    return InErrorState(status, "reset it first, or connect with replace");
  }
  if (!status.remote) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the endpoint is already connected, to QPN %d at %s with PSN %d and MTU %d; reset it first, "
      "or connect with replace",
      status.remote->qpn.value(), status.remote->gid.ToIpString(), status.remote->psn.value(),
      status.path_mtu_bytes));
}

absl::Status CheckCanPost(const EndpointStatus& status, Operation operation) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(status.config));
  if (operation == Operation::kRead && status.config.transport == TransportType::kUnreliable) {
    return absl::FailedPreconditionError("UC has no READ; create both endpoints with transport RC");
  }
  RDMAD_RETURN_IF_ERROR(CheckRunning(status, {}));
  if (status.state == EndpointState::kError) {
    return InErrorState(status, "reset it and connect again");
  }
  if (status.state != EndpointState::kReadyToSend) {
    return absl::FailedPreconditionError(
        "the endpoint has no peer to send to: it is not in RTS; connect it first");
  }
  return absl::OkStatus();
}

absl::Status CheckCanSend(const EndpointStatus& status, uint64_t length) {
  RDMAD_RETURN_IF_ERROR(CheckCanPost(status, Operation::kSend));
  if (length > status.remote->max_message_bytes.value_or(UINT32_MAX)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the message has %d bytes, but the peer takes at most %d; send less, or "
                        "give the peer a larger slot_bytes",
                        length, status.remote->max_message_bytes.value_or(UINT32_MAX)));
  }
  return absl::OkStatus();
}

absl::Status CheckCanReach(const EndpointStatus& status, Operation operation,
                           uint64_t remote_offset, uint64_t length) {
  RDMAD_RETURN_IF_ERROR(CheckCanPost(status, operation));
  const Address& remote = *status.remote;
  if (!remote.rkey) {
    return absl::FailedPreconditionError(
        "the peer's address has no rkey; create the peer with a region, or connect with "
        "remote.rkey and remote.iova");
  }
  const uint64_t size =
      std::min(remote.region_bytes.value_or(UINT64_MAX), UINT64_MAX - remote.iova);
  if (RangeFits(remote_offset, length, size)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%d bytes at remote offset %d go past %s; give a range within it", length, remote_offset,
      remote.region_bytes ? absl::StrFormat("the end of the peer's region of %d bytes", size)
                          : "the end of the address space"));
}

absl::Status CheckCanStart(const EndpointStatus& status, std::span<const Message> messages) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(status.config));
  uint64_t longest = 0;
  uint64_t longest_send = 0;
  for (const Message& message : messages) {
    if (message.gather.size() >
        (message.operation == Operation::kSend ? status.config.gather_ranges : 0)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the message has %d ranges, but only a SEND gathers, and this endpoint's at most %d; "
          "give fewer, or create it with a larger options.gather_ranges",
          message.gather.size(), status.config.gather_ranges));
    }
    longest = std::max(longest, message.length());
    if (message.operation == Operation::kSend) {
      longest_send = std::max(longest_send, message.length());
    } else if (message.operation == Operation::kRead) {
      RDMAD_RETURN_IF_ERROR(CheckCanPost(status, Operation::kRead));
    }
  }
  if (longest > status.port_max_message_bytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the message has %d bytes, but the endpoint sends at most %d; send less",
                        longest, status.port_max_message_bytes));
  }
  return CheckCanSend(status, longest_send);
}

absl::Status CheckCanConnectTo(const EndpointStatus& status, const Address& remote) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(status.config));
  if (remote.mtu_bytes) RDMAD_RETURN_IF_ERROR(CheckMtu("remote.mtu_bytes", *remote.mtu_bytes));
  if (remote.gid.IsMulticastOrBroadcast()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the remote GID %s is multicast or broadcast; give the peer's own address",
                        remote.gid.ToIpString()));
  }
  const uint32_t mtu_bytes = PathMtu(status.local, remote);
  if (mtu_bytes < status.config.packet_bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the remote MTU is %d, less than the peer's packets of %d bytes (options.packet_bytes); "
        "leave remote.mtu_bytes out, or give the peer the same options.packet_bytes",
        mtu_bytes, *status.config.packet_bytes));
  }
  return absl::OkStatus();
}

uint32_t PathMtu(const Address& local, const Address& remote) {
  return std::min(local.mtu_bytes.value_or(kMaxMtu), remote.mtu_bytes.value_or(kMaxMtu));
}

}  // namespace rdmad

#include "server/links/peer_rules.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "rpc/conversions.h"
#include "server/messages/responses.h"

namespace rdmad {

v1::PeerEndpoint ToPeer(const std::string& name, const ConnectionState& now) {
  const v1::Endpoint whole = ToProto(name, now);
  v1::PeerEndpoint peer;
  peer.set_name(name);
  peer.set_id(whole.id());
  peer.set_generation(whole.generation());
  peer.set_state(whole.state());
  peer.set_engine(whole.engine());
  peer.set_transport(whole.transport());
  peer.set_partition_key(whole.options().partition_key());
  *peer.mutable_local() = whole.local();
  peer.set_error(whole.error());
  peer.set_error_is_lasting(IsLasting(now.error));
  peer.set_connected(whole.has_remote());
  if (now.partner) {
    peer.set_partner_name(now.partner->name);
    peer.set_partner_generation(now.partner->generation);
  }
  return peer;
}

Partner PartnerOf(const v1::PeerEndpoint& endpoint, const Address& address) {
  return {.name = endpoint.name(),
          .gid = address.gid,
          .id = endpoint.id(),
          .generation = endpoint.generation(),
          .has_device = endpoint.engine() == v1::Endpoint::VERBS};
}

absl::Status CheckCompatible(const ConnectionState& own, const v1::PeerEndpoint& other) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(own.config));
  if (own.id == other.id()) {
    return absl::InvalidArgumentError("the peer is this very endpoint; name another");
  }
  if ((other.transport() == v1::Endpoint::UC) !=
      (own.config.transport == TransportType::kUnreliable)) {
    return absl::FailedPreconditionError(
        "one endpoint is RC and the other UC; create both with the same transport");
  }
  if (Marking::PartitionOf(other.partition_key()) !=
      Marking::PartitionOf(own.config.partition_key)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "options.partition_key is %#x here and %#x at the peer; create both in one partition",
        own.config.partition_key, other.partition_key()));
  }
  return absl::OkStatus();
}

bool IsLasting(const absl::Status& error) {
  return !(error.ok() || absl::IsUnavailable(error) || absl::IsAborted(error) ||
           absl::IsResourceExhausted(error));
}

absl::Status MayPass(const absl::Status& step) {
  return absl::IsFailedPrecondition(step) ? absl::UnavailableError(step.message()) : step;
}

}  // namespace rdmad

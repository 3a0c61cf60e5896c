#include "server/links/peer_answers.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "dataplane/placement/address_choice.h"
#include "rpc/conversions.h"
#include "server/links/peer_rules.h"
#include "server/messages/request_sizes.h"

namespace rdmad {
namespace {

absl::Status CheckMayTakeOver(const ConnectionState& own, const Partner& caller,
                              const v1::ConnectPeerRequest& request) {
  if (request.replace()) return absl::OkStatus();
  if (!own.partner) {
    // Two that dial each other are both waiting.
    const bool awaited = own.link.kind() == v1::Link::PEER && own.link.peer_name() == caller.name;
    return awaited ? CheckUnconnected(own) : CheckFree(own);
  }
  const Partner& partner = *own.partner;
  const bool same_place = partner.name == caller.name && partner.gid == caller.gid;
  if (same_place && (partner.id == caller.id || request.first())) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "the endpoint is already connected, to %s%s at %s; reset it first, or connect with replace",
      same_place ? "a newer " : "", Quote(partner.name), partner.gid.ToIpString()));
}

absl::Status Accept(ConnectionControl::Transaction& transaction, const Address& remote,
                    const v1::ConnectPeerRequest& request) {
  const ConnectionState own = transaction.state();
  const Partner caller = PartnerOf(request.caller(), remote);
  RDMAD_RETURN_IF_ERROR(CheckRunning(own, {}));
  RDMAD_RETURN_IF_ERROR(CheckCompatible(own, request.caller()));
  const bool has_caller = own.partner && own.partner->generation == caller.generation;
  if (has_caller && own.error.ok()) return absl::OkStatus();
  // A caller's generation is never connected to twice: it would repeat frames that had arrived.
  if (has_caller || own.generation != request.seen().generation() ||
      own.remote.has_value() != request.seen().connected()) {
    return absl::AbortedError("the endpoint changed during the handshake; connect again");
  }
  RDMAD_RETURN_IF_ERROR(CheckMayTakeOver(own, caller, request));

  Endpoint& endpoint = transaction.endpoint();
  RDMAD_RETURN_IF_ERROR(MayPass(endpoint.MoveTowards({&remote.gid, 1})));
  RDMAD_RETURN_IF_ERROR(MayPass(endpoint.CheckRemote(remote)));
  const bool link_wants_caller = HasLiveLink(own) && own.link.peer_name() == caller.name &&
                                 (!own.partner || own.partner->gid == caller.gid);
  if (own.link.kind() != v1::Link::KIND_UNSPECIFIED && !link_wants_caller) transaction.EndLink();
  if (!CheckUnconnected(own).ok()) RDMAD_RETURN_IF_ERROR(endpoint.Reset());
  return MayPass(transaction.Connect(remote, caller));
}

}  // namespace

absl::StatusOr<v1::PeerEndpoint> AnswerGet(NamedEndpoint& endpoint) {
  RDMAD_RETURN_IF_ERROR(CheckTakesPeer(endpoint.requested()));
  RDMAD_ASSIGN_OR_RETURN(ConnectionState own, endpoint.connection().state());
  own.local.rkey.reset();
  v1::PeerEndpoint answer = ToPeer(endpoint.name(), own);
  RDMAD_RETURN_IF_ERROR(endpoint.With({}, [&](Endpoint& self) -> absl::Status {
    if (!self.can_move()) return absl::OkStatus();
    RDMAD_ASSIGN_OR_RETURN(const AddressChoice choice, AddressChoice::OfHost(endpoint.requested()));
    for (const Gid& address : choice.Preferred()) answer.add_other_addresses(address.ToIpString());
    answer.set_takes_any_address(choice.takes_any());
    return absl::OkStatus();
  }));
  return answer;
}

absl::StatusOr<v1::PeerEndpoint> AnswerConnect(NamedEndpoint& endpoint,
                                               const v1::ConnectPeerRequest& request) {
  RDMAD_RETURN_IF_ERROR(CheckSizes(request));
  RDMAD_RETURN_IF_ERROR(CheckEndpointName("caller.name", request.caller().name()));
  RDMAD_ASSIGN_OR_RETURN(const Address remote,
                         ParseAddress("caller.local", request.caller().local()));
  v1::PeerEndpoint answer;
  RDMAD_RETURN_IF_ERROR(
      endpoint.connection().Transact({}, [&](ConnectionControl::Transaction& transaction) {
        RDMAD_RETURN_IF_ERROR(Accept(transaction, remote, request));
        answer = ToPeer(endpoint.name(), transaction.state());
        return absl::OkStatus();
      }));
  return answer;
}

absl::Status AnswerDisconnect(NamedEndpoint& endpoint, const v1::DisconnectPeerRequest& request) {
  return endpoint.connection().Transact({}, [&](ConnectionControl::Transaction& transaction) {
    const ConnectionState own = transaction.state();
    // A reset would hide an error.
    const bool connected =
        own.is_up() && own.partner && own.partner->generation == request.caller_generation();
    return connected ? transaction.endpoint().Reset() : absl::OkStatus();
  });
}

}  // namespace rdmad

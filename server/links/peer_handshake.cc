#include "server/links/peer_handshake.h"

#include <netdb.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "net/interfaces.h"
#include "rpc/conversions.h"
#include "server/links/peer_rules.h"

namespace rdmad {
namespace {

// Nothing for a daemon on this host's loopback or a Unix socket, which says nothing of a network.
std::optional<Gid> NetworkAddressOf(const Target& target) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (target.is_unix() || getaddrinfo(target.host.c_str(), nullptr, &hints, &first) != 0)
    return std::nullopt;
  const SocketAddress address(*first->ai_addr);
  freeaddrinfo(first);
  return address.is_loopback() ? std::nullopt : std::optional(address.host());
}

bool MayMove(const v1::PeerEndpoint& peer) {
  return peer.takes_any_address() || !peer.other_addresses().empty();
}

// Where the peer is or could go, best first.
std::vector<Gid> AddressesOf(const v1::PeerEndpoint& peer, const Gid& present,
                             const Target& target) {
  if (!MayMove(peer)) return {present};
  std::vector<Gid> addresses;
  for (const std::string& text : peer.other_addresses()) {
    if (const absl::StatusOr<Gid> address = Gid::Parse(text); address.ok())
      addresses.push_back(*address);
  }
  const std::optional<Gid> dialled = NetworkAddressOf(target);
  std::stable_partition(addresses.begin(), addresses.end(),
                        [&](const Gid& address) { return address == dialled; });
  if (peer.takes_any_address()) addresses.push_back(dialled.value_or(present));
  return addresses;
}

// Each host has a loopback of its own, so such a link would come up and carry nothing.
absl::Status CheckNotOnLoopback(std::string_view which, const Gid& address, const Target& target) {
  if (!SocketAddress(address, 0).is_loopback()) return absl::OkStatus();
  const std::optional<Gid> dialled = NetworkAddressOf(target);
  if (!dialled) return absl::OkStatus();
  RDMAD_ASSIGN_OR_RETURN(const auto interface, FindInterface(*dialled));
  if (interface) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s endpoint is on the loopback address %s, and the peer is another host; create it with no "
      "address, or with one that the other host reaches",
      which, address.ToIpString()));
}

// Whether the two can be connected in the endpoint's present generation.
bool CanKeepGeneration(const ConnectionState& own, const v1::PeerEndpoint& peer) {
  if (CheckUnconnected(own).ok())
    return peer.partner_generation() != own.generation || peer.error().empty();
  return own.error.ok() && peer.error().empty() && own.partner &&
         own.partner->generation == peer.generation();
}

// Checks all that can be checked before either side changes, and then readies this one.
absl::Status Prepare(ConnectionControl::Transaction& transaction, const Dialling& dialling,
                     ConnectionState& own, const v1::PeerEndpoint& peer, bool& was_reset) {
  const ConnectionState now = transaction.state();
  RDMAD_RETURN_IF_ERROR(CheckRunning(now, {}));
  if (now.generation != own.generation || now.remote.has_value() != own.remote.has_value()) {
    return absl::AbortedError("it changed during the handshake; connect again");
  }
  own = now;
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", peer.local()));
  RDMAD_RETURN_IF_ERROR(CheckCompatible(own, peer));
  const bool is_partner =
      own.partner && own.partner->name == peer.name() && own.partner->gid == remote.gid;
  const bool is_linked = IsLinkedTo(own, dialling);
  if (!is_partner && !is_linked && !dialling.replace) RDMAD_RETURN_IF_ERROR(CheckFree(own));

  Endpoint& endpoint = transaction.endpoint();
  const Target& target = dialling.daemon->target();
  if (!MayMove(peer)) RDMAD_RETURN_IF_ERROR(CheckNotOnLoopback("the peer's", remote.gid, target));
  RDMAD_RETURN_IF_ERROR(endpoint.can_move()
                            ? MayPass(endpoint.MoveTowards(AddressesOf(peer, remote.gid, target)))
                            : CheckNotOnLoopback("this", own.local.gid, target));
  if (!MayMove(peer)) RDMAD_RETURN_IF_ERROR(MayPass(endpoint.CheckRemote(remote)));
  if (own.link.kind() != v1::Link::KIND_UNSPECIFIED && !is_linked) own.era = transaction.EndLink();
  if (!CanKeepGeneration(own, peer)) {
    RDMAD_RETURN_IF_ERROR(endpoint.Reset());
    was_reset = true;
  }
  own = transaction.state();
  return absl::OkStatus();
}

absl::Status Exchange(NamedEndpoint& endpoint, const Dialling& dialling, const ConnectionState& own,
                      const v1::PeerEndpoint& peer) {
  v1::ConnectPeerRequest request;
  *request.mutable_seen() = peer;
  *request.mutable_caller() = ToPeer(endpoint.name(), own);
  request.set_first(dialling.first);
  request.set_replace(dialling.replace);
  RDMAD_ASSIGN_OR_RETURN(v1::PeerEndpoint after, dialling.daemon->Connect(request));
  after.set_name(dialling.peer_name);
  RDMAD_ASSIGN_OR_RETURN(const Address remote, ParseAddress("the peer's local", after.local()));
  return endpoint.connection().Transact(own.era, [&](ConnectionControl::Transaction& transaction) {
    const ConnectionState now = transaction.state();
    // This keeps a reply that comes after a reset from configuring anything.
    RDMAD_RETURN_IF_ERROR(CheckRunning(now, own.generation));
    if (now.partner && now.partner->generation == after.generation()) return absl::OkStatus();
    if (!CheckUnconnected(now).ok())
      return absl::AbortedError("it was connected to another meanwhile");
    return MayPass(transaction.Connect(remote, PartnerOf(after, remote)));
  });
}

}  // namespace

bool ArePaired(const ConnectionState& own, const v1::PeerEndpoint& peer) {
  return own.is_up() && own.partner && own.partner->generation == peer.generation() &&
         peer.state() == v1::Endpoint::RTS && peer.partner_generation() == own.generation;
}

bool IsLinkedTo(const ConnectionState& own, const Dialling& dialling) {
  return own.link.kind() == v1::Link::PEER && own.link.peer_name() == dialling.peer_name &&
         own.link.target() == dialling.daemon->target().ToString();
}

absl::Status ShakeHands(NamedEndpoint& endpoint, const Dialling& dialling, ConnectionState& own,
                        const v1::PeerEndpoint& peer) {
  if (ArePaired(own, peer)) return absl::OkStatus();
  const std::string whose =
      absl::StrFormat("%s at %s", Quote(dialling.peer_name), dialling.daemon->target().ToString());
  if (peer.state() == v1::Endpoint::STOPPED) {
    return absl::UnavailableError(whose + " is stopped; delete it, and create it again");
  }
  // A host that has restarted may have its daemon up before its device.
  if (dialling.wants_device && peer.takes_any_address() && peer.other_addresses().empty()) {
    return absl::UnavailableError(whose +
                                  " had an RDMA device, and now has none with an address; bring "
                                  "that up, or connect again to do without");
  }
  // The peer would refuse too, but only after this side had moved or been reset.
  if (peer.connected() && peer.partner_name() != endpoint.name() && !dialling.replace) {
    return absl::FailedPreconditionError(
        whose + " is already connected to another; reset it first, or connect with replace");
  }
  bool was_reset = false;
  RDMAD_RETURN_IF_ERROR(
      endpoint.connection().Transact(own.era, [&](ConnectionControl::Transaction& transaction) {
        return Prepare(transaction, dialling, own, peer, was_reset);
      }));
  absl::Status shaken = Exchange(endpoint, dialling, own, peer);
  if (shaken.ok()) return shaken;
  // The peer's side may have worked though the reply was lost. If it has dialled this endpoint
  // meanwhile, that connection is as good.
  const absl::StatusOr<ConnectionState> now = endpoint.connection().state();
  if (!now.ok() || now->generation != own.generation || !now->partner)
    HangUp(dialling, own.generation);
  return was_reset && dialling.replace
             ? WithContext("the endpoint was reset for replace, and then", shaken)
             : shaken;
}

void HangUp(const Dialling& dialling, Generation generation) {
  v1::DisconnectPeerRequest request;
  request.set_name(dialling.peer_name);
  request.set_caller_generation(generation);
  dialling.daemon->Disconnect(request);
}

}  // namespace rdmad

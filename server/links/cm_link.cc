#include "server/links/cm_link.h"

#include <net/if.h>
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/endpoint_checks.h"
#include "dataplane/engines/verbs/cm_session.h"

namespace rdmad {
namespace {

// The endpoint outlives its link's session: a delete ends that first.
class CmLink final : public Link, private verbs::CmSession::Owner {
 public:
  CmLink(NamedEndpoint& endpoint, uint64_t era, bool listens)
      : connection_(endpoint.connection()), era_(era), listens_(listens) {}

  absl::Status Start(const ConnectionState& own, const SocketAddress& address) {
    const verbs::CmSession::Config config{
        .local = own.local,
        .device = own.settings.place.device,
        .interface_index = if_nametoindex(own.settings.interface.c_str()),
        .retry_count = static_cast<uint8_t>(own.config.retry_count),
        .rnr_retry_count = static_cast<uint8_t>(own.config.rnr_retry_count),
        .traffic_class = static_cast<uint8_t>(own.config.traffic_class)};
    RDMAD_ASSIGN_OR_RETURN(auto session,
                           listens_ ? verbs::CmSession::Listen(config, address, *this)
                                    : verbs::CmSession::Dial(config, address, *this,
                                                             [this] { return ended_.load(); }));
    connection_.Report(era_,
                       [&](v1::Link& report) { report.set_target(session->address().ToString()); });
    std::unique_lock lock(mutex_);
    if (ended_) return absl::AbortedError("the endpoint was reset or deleted meanwhile");
    session_ = std::move(session);
    lock.unlock();
    OnChange();
    return absl::OkStatus();
  }

  void OnChange() override {
    const absl::StatusOr<ConnectionState> own = connection_.state();
    const std::lock_guard lock(mutex_);
    if (session_ != nullptr && own.ok() && !own->error.ok()) session_->Disconnect(own->local.psn);
  }

  void End() override {
    std::unique_lock lock(mutex_);
    ended_ = true;
    const std::unique_ptr<verbs::CmSession> session = std::move(session_);
    lock.unlock();
  }

 private:
  absl::StatusOr<Qpn> Connect(const Address& remote, Psn own_psn) override {
    Qpn qpn;
    const absl::Status connected =
        connection_.Transact(era_, [&](ConnectionControl::Transaction& transaction) {
          // The last peer's disconnect has stayed in view until now.
          RDMAD_RETURN_IF_ERROR(
              transaction.endpoint().Connect(remote, /*replace=*/true, {}, own_psn));
          qpn = transaction.endpoint().status().local.qpn;
          connection_.Report(era_, [](v1::Link& report) {
            report.set_state(v1::Link::UP);
            report.clear_error();
            report.set_connection_count(report.connection_count() + 1);
          });
          return absl::OkStatus();
        });
    if (!connected.ok()) return connected;
    return qpn;
  }

  void Disconnected(const absl::Status& why) override {
    connection_
        .Transact(era_,
                  [&](ConnectionControl::Transaction& transaction) {
                    RDMAD_RETURN_IF_ERROR(transaction.endpoint().Fail(why));
                    const std::string first_error(transaction.endpoint().status().error.message());
                    connection_.Report(era_, [&](v1::Link& report) {
                      report.set_state(listens_ ? v1::Link::WAITING : v1::Link::FAILED);
                      report.set_last_break(first_error);
                    });
                    return absl::OkStatus();
                  })
        .IgnoreError();
  }

  // A host that has crashed has sent no disconnect. It is told from a second program there in that
  // it tries again, and nothing has moved meanwhile.
  bool GivesWayTo(const Gid& gid) override {
    bool gives_way = false;
    const auto look = [&](ConnectionControl::Transaction& transaction) {
      const EndpointStatus own = transaction.endpoint().status();
      const EndpointStats stats = transaction.endpoint().stats();
      const std::pair now(own.generation, stats.frame_count + stats.sent_count);
      gives_way = own.remote && own.remote->gid == gid && std::exchange(at_refusal_, now) == now;
      return absl::OkStatus();
    };
    return connection_.Transact(era_, look).ok() && gives_way;
  }

  void Refused(const absl::Status& why, bool for_good) override {
    connection_.Report(era_, [&](v1::Link& report) {
      report.set_error(std::string(why.message()));
      if (for_good) report.set_state(v1::Link::FAILED);
    });
  }

  ConnectionControl& connection_;
  const uint64_t era_;
  const bool listens_;
  // The session's own: the generation and the count of messages.
  std::pair<Generation, uint64_t> at_refusal_;
  std::mutex mutex_;
  std::atomic<bool> ended_ = false;
  std::unique_ptr<verbs::CmSession> session_;
};

bool IsSameLink(const ConnectionState& own, bool listens, const SocketAddress& address) {
  if (!HasLiveLink(own) || own.link.kind() != (listens ? v1::Link::CM_LISTEN : v1::Link::CM_DIAL))
    return false;
  const absl::StatusOr<SocketAddress> present = SocketAddress::Parse(own.link.target());
  return present.ok() && (address.is_any() || address.host() == present->host()) &&
         (address.port() == 0 || address.port() == present->port());
}

absl::Status MakeReady(ConnectionControl::Transaction& transaction, bool listens,
                       const SocketAddress& address, bool replace) {
  const ConnectionState own = transaction.state();
  RDMAD_RETURN_IF_ERROR(CheckRunning(own, {}));
  if (own.config.transport != TransportType::kReliable) {
    return absl::FailedPreconditionError(
        "rdma_cm connects only RC; create the endpoint with that transport");
  }
  if (!replace) RDMAD_RETURN_IF_ERROR(CheckFree(own));
  Endpoint& endpoint = transaction.endpoint();
  const Gid host = address.host();
  if (!listens) {
    RDMAD_RETURN_IF_ERROR(endpoint.MoveTowards({&host, 1}));
  } else if (!address.is_any()) {
    RDMAD_RETURN_IF_ERROR(endpoint.Move(host, "the address to listen on"));
  }
  if (const EndpointStatus now = endpoint.status(); now.settings.engine != Engine::kVerbs) {
    return absl::FailedPreconditionError(
        absl::StrFormat("rdma_cm needs an RDMA device, and the endpoint has the soft engine (%s); "
                        "create it on a device's address, or connect with peer or remote",
                        now.engine_reason));
  }
  return CheckUnconnected(own).ok() ? absl::OkStatus() : endpoint.Reset();
}

}  // namespace

absl::StatusOr<SocketAddress> ParseCmAddress(const v1::ConnectEndpointRequest& request) {
  const bool listens = request.has_listen();
  absl::StatusOr<SocketAddress> address =
      SocketAddress::Parse(listens ? request.listen() : request.dial());
  if (!address.ok()) return InField(listens ? "listen" : "dial", address.status());
  if (!listens && (address->is_any() || address->port() == 0)) {
    return InvalidField(
        "dial", "dial is " + address->ToString() + "; give the peer's own address and port");
  }
  return address;
}

absl::Status ConnectThroughCm(NamedEndpoint& endpoint, const v1::ConnectEndpointRequest& request) {
  const bool listens = request.has_listen();
  const absl::StatusOr<SocketAddress> address = ParseCmAddress(request);
  RDMAD_RETURN_IF_ERROR(address.status());
  std::shared_ptr<CmLink> link;
  ConnectionState own;
  RDMAD_RETURN_IF_ERROR(
      endpoint.connection().Transact({}, [&](ConnectionControl::Transaction& transaction) {
        RDMAD_RETURN_IF_ERROR(CheckCurrent(transaction.state(), GenerationOf(request)));
        if (IsSameLink(transaction.state(), listens, *address)) return absl::OkStatus();
        RDMAD_RETURN_IF_ERROR(MakeReady(transaction, listens, *address, request.replace()));
        v1::Link report;
        report.set_kind(listens ? v1::Link::CM_LISTEN : v1::Link::CM_DIAL);
        report.set_state(v1::Link::WAITING);
        report.set_target(address->ToString());
        link = std::make_shared<CmLink>(endpoint, transaction.EndLink(), listens);
        transaction.SetLink(link, report);
        own = transaction.state();
        return absl::OkStatus();
      }));
  if (link == nullptr) return absl::OkStatus();
  absl::Status started = link->Start(own, *address);
  if (started.ok()) return started;
  endpoint.connection()
      .Transact(own.era,
                [](ConnectionControl::Transaction& transaction) {
                  transaction.EndLink();
                  return absl::OkStatus();
                })
      .IgnoreError();
  return WithContext(Quote(endpoint.name()), started);
}

}  // namespace rdmad

#include "dataplane/engines/verbs/cm_session.h"

#include <atomic>
#include <thread>

#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/doorbell.h"
#include "base/status.h"
#include "base/text.h"
#include "base/thread.h"
#include "dataplane/engines/verbs/cm_channel.h"
#include "dataplane/engines/verbs/cm_offer.h"
#include "dataplane/engines/verbs/removal.h"

namespace rdmad::verbs {
namespace {

constexpr int kResolveTimeoutMs = 5000;
// The kernel itself repeats a request for minutes.
constexpr std::chrono::seconds kDialTimeout{10};
constexpr std::chrono::milliseconds kGiveUpInterval{100};
constexpr int kBacklog = 8;
constexpr uint32_t kNoPsn = UINT32_MAX;

class Session final : public CmSession {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Create(const Config& config, Owner& owner) {
    RDMAD_ASSIGN_OR_RETURN(CmChannel channel, CmChannel::Open());
    RDMAD_ASSIGN_OR_RETURN(Doorbell doorbell, Doorbell::Create());
    return std::make_unique<Session>(config, owner, std::move(channel), std::move(doorbell));
  }

  Session(Config config, Owner& owner, CmChannel channel, Doorbell doorbell)
      : config_(std::move(config)),
        owner_(owner),
        channel_(std::move(channel)),
        doorbell_(std::move(doorbell)) {}

  ~Session() override {
    stopping_ = true;
    doorbell_.Ring();
    if (thread_.joinable()) thread_.join();
  }

  const SocketAddress& address() const override { return address_; }

  void Disconnect(Psn failed_psn) override {
    failed_psn_ = failed_psn.value();
    doorbell_.Ring();
  }

  absl::Status StartListening(const SocketAddress& at) {
    // An InfiniBand port's GID is no IP address.
    address_ = at.is_any() && config_.local.lid == 0
                   ? SocketAddress(config_.local.gid, at.port(), config_.interface_index)
                   : at;
    RDMAD_ASSIGN_OR_RETURN(listener_, channel_.CreateId());
    if (rdma_bind_addr(listener_.get(), &address_.generic) != 0 ||
        rdma_listen(listener_.get(), kBacklog) != 0) {
      const int error = errno;
      return SystemError(error, "cannot listen on " + address_.ToString(),
                         error == EADDRINUSE
                             ? "another program or endpoint has that rdma_cm port (see `rdma "
                               "resource show cm_id`), so choose another"
                             : "give the endpoint's own IP address, and a port above 1023");
    }
    if (!address_.is_any()) RDMAD_RETURN_IF_ERROR(CheckOwn(*listener_));
    address_.ipv4.sin_port = rdma_get_src_port(listener_.get());
    return StartLoop();
  }

  absl::Status Call(const SocketAddress& to, const std::function<bool()>& give_up) {
    address_ = to;
    const auto await = [&, until = Clock::now() + kDialTimeout](int started,
                                                                rdma_cm_event_type wanted) {
      return started == 0 ? Await(wanted, until, give_up)
                          : SystemError(errno, "rdma_cm refused", "check the route to the peer");
    };
    RDMAD_ASSIGN_OR_RETURN(connection_, channel_.CreateId());
    rdma_cm_id* const id = connection_.get();
    if (uint8_t wanted = config_.traffic_class;
        wanted != 0 &&
        rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &wanted, sizeof(wanted)) != 0) {
      return SystemError(errno, "rdma_cm refuses the traffic class",
                         "leave options.traffic_class out");
    }
    SocketAddress from(config_.local.gid, 0, config_.interface_index);
    RDMAD_RETURN_IF_ERROR(
        await(rdma_resolve_addr(id, config_.local.lid == 0 ? &from.generic : nullptr,
                                &address_.generic, kResolveTimeoutMs),
              RDMA_CM_EVENT_ADDR_RESOLVED)
            .status());
    RDMAD_RETURN_IF_ERROR(CheckOwn(*id));
    RDMAD_RETURN_IF_ERROR(
        await(rdma_resolve_route(id, kResolveTimeoutMs), RDMA_CM_EVENT_ROUTE_RESOLVED).status());
    rdma_conn_param request = Parameters(*id, kMostPeerReads, 1);
    // An ID without a queue pair of its own gets the reply as an event, and must confirm it.
    RDMAD_ASSIGN_OR_RETURN(const CmEvent reply,
                           await(rdma_connect(id, &request), RDMA_CM_EVENT_CONNECT_RESPONSE));
    RDMAD_RETURN_IF_ERROR(Agree(reply));
    absl::Status up = rdma_establish(id) == 0
                          ? StartLoop()
                          : SystemError(errno, "cannot confirm the connection", "connect again");
    if (!up.ok()) End(up);
    return up;
  }

 private:
  absl::Status StartLoop() {
    RDMAD_ASSIGN_OR_RETURN(thread_, StartThread([this] { Loop(); }));
    return absl::OkStatus();
  }

  absl::Status CheckOwn(const rdma_cm_id& id) const {
    if (id.verbs != nullptr) NoteCmContext(*id.verbs);
    if (id.verbs != nullptr && ibv_get_device_name(id.verbs->device) == config_.device &&
        LocalGidOf(id) == config_.local.gid) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError(
        absl::StrFormat("rdma_cm would not go through the endpoint's address %s on device %s; "
                        "create it on the address that the peer is to reach",
                        config_.local.gid.ToIpString(), Quote(config_.device)));
  }

  rdma_conn_param Parameters(const rdma_cm_id& id, uint8_t peer_reads, uint8_t own_reads) const {
    ibv_device_attr device{};
    // Only a device that is going away fails here, and the connect or accept then says so.
    if (ibv_query_device(id.verbs, &device) != 0) device = {};
    return {.private_data = offer_.data(),
            .private_data_len = sizeof(offer_),
            .responder_resources = static_cast<uint8_t>(
                std::min<int>({peer_reads, kMostPeerReads, device.max_qp_rd_atom})),
            .initiator_depth =
                static_cast<uint8_t>(std::min<int>({own_reads, 1, device.max_qp_init_rd_atom})),
            .retry_count = config_.retry_count,
            .rnr_retry_count = config_.rnr_retry_count,
            .qp_num = qpn_.value()};
  }

  absl::StatusOr<CmEvent> Await(rdma_cm_event_type wanted, Clock::time_point until,
                                const std::function<bool()>& give_up) {
    while (Clock::now() < until) {
      if (give_up()) return absl::AbortedError("the endpoint was reset or deleted meanwhile");
      pollfd descriptor{.fd = channel_.fd(), .events = POLLIN};
      PollUntil({&descriptor, 1}, Clock::now() + kGiveUpInterval);
      RDMAD_ASSIGN_OR_RETURN(std::optional<CmEvent> event, channel_.Read());
      if (!event || event->type == RDMA_CM_EVENT_ADDR_CHANGE) continue;
      if (event->type != wanted) return ExplainEnd(*event);
      return *std::move(event);
    }
    return absl::UnavailableError(
        absl::StrFormat("no answer in %s; check that the peer has an RDMA device with that address",
                        FormatDuration(kDialTimeout)));
  }

  absl::Status Agree(const CmEvent& event) {
    RDMAD_ASSIGN_OR_RETURN(const CmTerms terms, TermsOf(event));
    if (terms.remote.mtu_bytes > config_.local.mtu_bytes) {
      return absl::FailedPreconditionError(
          absl::StrFormat("rdma_cm has chosen MTU %d, and the endpoint has %d; leave "
                          "options.mtu_bytes out, and give both links the same MTU",
                          *terms.remote.mtu_bytes, config_.local.mtu_bytes.value_or(0)));
    }
    own_psn_ = terms.own_psn;
    RDMAD_ASSIGN_OR_RETURN(qpn_, owner_.Connect(terms.remote, terms.own_psn));
    return absl::OkStatus();
  }

  void Loop() {
    pthread_setname_np(pthread_self(), "rdmad-cm");
    std::array<pollfd, 2> descriptors = {
        {{.fd = doorbell_.fd(), .events = POLLIN}, {.fd = channel_.fd(), .events = POLLIN}}};
    while (true) {
      PollUntil(descriptors, Clock::time_point::max());
      doorbell_.Clear();
      if (stopping_) return;
      if (failed_psn_.exchange(kNoPsn) == own_psn_.value() && connection_ != nullptr) {
        End(absl::UnavailableError("the queue pair has failed"));
      }
      const absl::StatusOr<std::optional<CmEvent>> event = channel_.Read();
      if (!event.ok()) return Abandon(event.status());
      if (!*event) continue;
      // The removal waits until every ID on the device is destroyed.
      if ((*event)->type == RDMA_CM_EVENT_DEVICE_REMOVAL) return Abandon(ExplainEnd(**event));
      Handle(**event);
    }
  }

  void Handle(const CmEvent& event) {
    switch (event.type) {
      case RDMA_CM_EVENT_CONNECT_REQUEST:
        return Answer(event);
      case RDMA_CM_EVENT_ESTABLISHED:
      case RDMA_CM_EVENT_ADDR_CHANGE:
      case RDMA_CM_EVENT_TIMEWAIT_EXIT:
        return;
      default:
        if (event.id == connection_.get()) End(ExplainEnd(event));
    }
  }

  void Answer(const CmEvent& request) {
    CmIdHandle id(request.id);
    if (connection_ != nullptr && owner_.GivesWayTo(RemoteGidOf(*id))) {
      End(absl::UnavailableError("the peer was silent, and its host has dialled again"));
    }
    absl::Status agreed =
        connection_ != nullptr
            ? absl::FailedPreconditionError("the endpoint takes one peer at a time, and has one")
            : CheckOwn(*id);
    if (agreed.ok()) agreed = Agree(request);
    if (!agreed.ok()) {
      rdma_reject(id.get(), nullptr, 0);
      return owner_.Refused(agreed, /*for_good=*/false);
    }
    connection_ = std::move(id);
    // The event has these two as this side is to use them.
    rdma_conn_param reply =
        Parameters(*connection_, request.responder_resources, request.initiator_depth);
    if (rdma_accept(connection_.get(), &reply) != 0) {
      End(SystemError(errno, "cannot accept the connection", "the peer may have given up"));
    }
  }

  void End(const absl::Status& why) {
    // This also answers the peer's own disconnect.
    rdma_disconnect(connection_.get());
    connection_.reset();
    owner_.Disconnected(why);
  }

  void Abandon(const absl::Status& why) {
    if (connection_ != nullptr) End(why);
    if (listener_ != nullptr) owner_.Refused(why, /*for_good=*/true);
    listener_.reset();
  }

  const Config config_;
  const CmOffer offer_ = EncodeOffer(config_.local);
  Owner& owner_;
  const CmChannel channel_;
  const Doorbell doorbell_;
  SocketAddress address_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint32_t> failed_psn_ = kNoPsn;

  // The thread's own, once it runs.
  CmIdHandle listener_;
  CmIdHandle connection_;
  Psn own_psn_;
  Qpn qpn_ = config_.local.qpn;

  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CmSession>> CmSession::Listen(const Config& config,
                                                             const SocketAddress& at,
                                                             Owner& owner) {
  RDMAD_ASSIGN_OR_RETURN(auto session, Session::Create(config, owner));
  RDMAD_RETURN_IF_ERROR(session->StartListening(at));
  return session;
}

absl::StatusOr<std::unique_ptr<CmSession>> CmSession::Dial(const Config& config,
                                                           const SocketAddress& to, Owner& owner,
                                                           const std::function<bool()>& give_up) {
  RDMAD_ASSIGN_OR_RETURN(auto session, Session::Create(config, owner));
  if (const absl::Status called = session->Call(to, give_up); !called.ok()) {
    return WithContext("cannot dial " + to.ToString(), called);
  }
  return session;
}

}  // namespace rdmad::verbs

#include "dataplane/engines/verbs/cm_channel.h"

#include <bit>

#include <endian.h>
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/engines/verbs/cm_offer.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/removal.h"
#include "dataplane/transport.h"

namespace rdmad::verbs {
namespace {

// Reasons for a rejection, from the InfiniBand specification.
constexpr int kRejectedForTimeout = 4;
constexpr int kRejectedForUnknownService = 8;
constexpr int kRejectedByProgram = 28;

absl::StatusOr<ibv_qp_attr> AttributesFor(rdma_cm_id* id, ibv_qp_state state) {
  ibv_qp_attr attributes{.qp_state = state};
  int mask = 0;
  if (rdma_init_qp_attr(id, &attributes, &mask) == 0) return attributes;
  return absl::UnavailableError(
      SystemError(errno, "rdma_cm has no path to the peer", "connect again").message());
}

absl::Status ExplainRejection(int reason) {
  switch (reason) {
    case kRejectedForUnknownService:
      return absl::UnavailableError("nothing listens on that rdma_cm port; start the peer first");
    case kRejectedByProgram:
      return absl::FailedPreconditionError(
          "the peer turned the connection down; it may have one already");
    case kRejectedForTimeout:
      return absl::UnavailableError("the peer gave up on the connection; connect again");
    default:
      return absl::FailedPreconditionError(absl::StrFormat(
          "the peer's rdma_cm rejected the connection for reason %d; see its kernel log", reason));
  }
}

}  // namespace

void DestroyCmId(rdma_cm_id* id) {
  if (id->verbs != nullptr) NoteCmContext(*id->verbs);
  rdma_destroy_id(id);
}

absl::StatusOr<CmChannel> CmChannel::Open() {
  Handle handle(rdma_create_event_channel());
  if (handle == nullptr) {
    return SystemError(errno, "cannot open rdma_cm",
                       "load rdma_ucm, and let this user read and write /dev/infiniband/rdma_cm");
  }
  RDMAD_RETURN_IF_ERROR(MakeNonBlocking(handle->fd));
  return CmChannel(std::move(handle));
}

absl::StatusOr<CmIdHandle> CmChannel::CreateId() const {
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(handle_.get(), &id, nullptr, RDMA_PS_TCP) == 0) return CmIdHandle(id);
  return SystemError(errno, "cannot create an rdma_cm ID");
}

absl::StatusOr<std::optional<CmEvent>> CmChannel::Read() const {
  rdma_cm_event* raw = nullptr;
  if (rdma_get_cm_event(handle_.get(), &raw) != 0) {
    if (errno == EAGAIN || errno == EINTR) return std::nullopt;
    return SystemError(errno, "cannot read from rdma_cm", "see the kernel log");
  }
  const rdma_conn_param& told = raw->param.conn;
  const auto* const data = static_cast<const std::byte*>(told.private_data);
  CmEvent event{.type = raw->event,
                .status = raw->status,
                .id = raw->id,
                .responder_resources = told.responder_resources,
                .initiator_depth = told.initiator_depth,
                .private_data = {data, data + (data != nullptr ? told.private_data_len : 0)}};
  rdma_ack_cm_event(raw);
  return event;
}

absl::StatusOr<CmTerms> TermsOf(const CmEvent& event) {
  RDMAD_ASSIGN_OR_RETURN(const ibv_qp_attr receiving, AttributesFor(event.id, IBV_QPS_RTR));
  RDMAD_ASSIGN_OR_RETURN(const ibv_qp_attr sending, AttributesFor(event.id, IBV_QPS_RTS));
  CmTerms terms{.remote = {.qpn = Qpn::Truncate(receiving.dest_qp_num),
                           .psn = Psn::Truncate(receiving.rq_psn),
                           .lid = receiving.ah_attr.dlid,
                           .mtu_bytes = 128U << receiving.path_mtu},
                .own_psn = Psn::Truncate(sending.sq_psn)};
  terms.remote.gid = RemoteGidOf(*event.id);
  const uint16_t partition_key = be16toh(event.id->route.addr.addr.ibaddr.pkey);
  terms.remote.route = {receiving.ah_attr.sl, receiving.ah_attr.grh.traffic_class,
                        partition_key != 0 ? partition_key : Marking::kDefaultPartitionKey};
  DecodeOffer(event.private_data, terms.remote);
  return terms;
}

Gid LocalGidOf(const rdma_cm_id& id) { return std::bit_cast<Gid>(id.route.addr.addr.ibaddr.sgid); }

Gid RemoteGidOf(const rdma_cm_id& id) { return std::bit_cast<Gid>(id.route.addr.addr.ibaddr.dgid); }

absl::Status ExplainEnd(const CmEvent& event) {
  switch (event.type) {
    case RDMA_CM_EVENT_DISCONNECTED:
      return absl::UnavailableError("the peer has disconnected");
    case RDMA_CM_EVENT_REJECTED:
      return ExplainRejection(event.status);
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
      return absl::UnavailableError(
          SystemError(std::abs(event.status), "the peer cannot be reached",
                      "check the route to it, and that it has an RDMA device with that address")
              .message());
    case RDMA_CM_EVENT_DEVICE_REMOVAL:
      return absl::UnavailableError("the RDMA device is being removed; delete its endpoints");
    default:
      return absl::UnavailableError(
          absl::StrFormat("rdma_cm reports %s with status %d; connect again",
                          rdma_event_str(event.type), event.status));
  }
}

}  // namespace rdmad::verbs

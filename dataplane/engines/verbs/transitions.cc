#include "dataplane/engines/verbs/transitions.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_format.h"
#include "base/copy.h"
#include "base/status.h"

namespace rdmad::verbs {
namespace {

constexpr size_t kSubnetPrefixBytes = 8;

ibv_mtu MtuCode(uint32_t bytes) { return static_cast<ibv_mtu>(std::countr_zero(bytes / 128)); }

// Within an InfiniBand subnet the LID is enough. Ethernet has no LIDs.
bool NeedsGlobalRoute(const PortInfo& port, const Gid& own, const Gid& remote) {
  if (!port.infiniband || port.requires_global_route) return true;
  return !remote.IsZero() && !std::equal(own.bytes.begin(), own.bytes.begin() + kSubnetPrefixBytes,
                                         remote.bytes.begin());
}

}  // namespace

absl::Status CheckAddressable(const PortInfo& port, const Gid& own, const Address& remote,
                              uint32_t mtu_bytes) {
  if (port.infiniband && remote.lid == 0) {
    return absl::InvalidArgumentError(
        "the remote address has no LID, which an InfiniBand port needs; set remote.lid");
  }
  if (port.infiniband && port.requires_global_route && remote.gid.IsZero()) {
    return absl::InvalidArgumentError(
        "the remote address has no GID, which this port needs besides the LID; set remote.gid");
  }
  if (!port.infiniband) RDMAD_RETURN_IF_ERROR(CheckSameFamily(own, remote.gid));
  if (remote.udp_port != kRoceUdpPort) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the remote UDP port is %d, but an RDMA device can send only to %d; move "
                        "the peer to that port, or use the soft engine here",
                        remote.udp_port, kRoceUdpPort));
  }
  if (port.state != PortState::kActive) {
    return absl::UnavailableError(
        absl::StrFormat("port %d is not active; check the cable and the link", port.number));
  }
  if (mtu_bytes > port.mtu_bytes) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the path MTU would be %d, but port %d now carries only %d; raise the link's MTU, or use a "
        "smaller one on both sides",
        mtu_bytes, port.number, port.mtu_bytes));
  }
  return absl::OkStatus();
}

Transition ToState(ibv_qp_state state) {
  return {.attributes = {.qp_state = state}, .mask = IBV_QP_STATE};
}

Transition ToInit(const QueuePairConfig& config, uint16_t partition_index) {
  Transition step = ToState(IBV_QPS_INIT);
  step.attributes.port_num = config.port.port_number;
  step.attributes.pkey_index = partition_index;
  // The region's registration narrows this, so that a refusal is reported as one of access.
  if (config.window) {
    step.attributes.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    if (config.transport == TransportType::kReliable) {
      step.attributes.qp_access_flags |= IBV_ACCESS_REMOTE_READ;
    }
  }
  step.mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
  return step;
}

Transition ToReadyToReceive(const QueuePairConfig& config, const PortInfo& port,
                            const GidEntry& own, const Address& remote, uint32_t mtu_bytes,
                            uint8_t peer_reads) {
  Transition step = ToState(IBV_QPS_RTR);
  step.attributes.path_mtu = MtuCode(mtu_bytes);
  step.attributes.dest_qp_num = remote.qpn.value();
  step.attributes.rq_psn = remote.psn.value();
  step.mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  if (config.transport == TransportType::kReliable) {
    step.attributes.max_dest_rd_atomic = peer_reads;
    step.attributes.min_rnr_timer = config.retries.rnr_timer_code;
    step.mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  }

  ibv_ah_attr& route = step.attributes.ah_attr;
  const Marking marking = config.marking.Along(remote.route);
  route.port_num = port.number;
  // On Ethernet its low three bits are the VLAN priority.
  route.sl = marking.service_level;
  if (port.infiniband) route.dlid = remote.lid;
  if (NeedsGlobalRoute(port, own.gid, remote.gid)) {
    route.is_global = 1;
    CopyAll(remote.gid.bytes, route.grh.dgid.raw);
    route.grh.sgid_index = own.index;
    route.grh.hop_limit = marking.hop_limit;
    route.grh.traffic_class = marking.traffic_class;
  }
  return step;
}

Transition ToReadyToSend(const QueuePairConfig& config, Psn first_psn) {
  Transition step = ToState(IBV_QPS_RTS);
  step.attributes.sq_psn = first_psn.value();
  step.mask |= IBV_QP_SQ_PSN;
  if (config.transport == TransportType::kUnreliable) return step;
  const RetryPolicy& retries = config.retries;
  step.attributes.timeout = retries.ack_timeout_code;
  step.attributes.retry_cnt = retries.retry_count;
  step.attributes.rnr_retry = retries.rnr_retry_count;
  // An address does not say how many the peer takes, and every peer takes one.
  step.attributes.max_rd_atomic = 1;
  step.mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  return step;
}

}  // namespace rdmad::verbs

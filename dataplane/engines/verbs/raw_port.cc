#include "dataplane/engines/verbs/raw_port.h"

#include "absl/strings/str_format.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/verbs/cm_channel.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/raw_queue_pair.h"

namespace rdmad::verbs {
namespace {

// rdma_cm sees through VLANs and bonds.
absl::StatusOr<RawPort> BindTo(const Gid& local) {
  RDMAD_ASSIGN_OR_RETURN(const CmChannel channel, CmChannel::Open());
  RDMAD_ASSIGN_OR_RETURN(const CmIdHandle id, channel.CreateId());
  SocketAddress address(local, 0);
  if (rdma_bind_addr(id.get(), &address.generic) != 0) {
    const int error = errno;
    return SystemError(error, "rdma_cm cannot bind " + local.ToIpString(),
                       "check that its interface is up, or ask for the soft engine");
  }
  if (id->verbs == nullptr) return RawPort{.lack = "no RDMA device has " + local.ToIpString()};
  return RawPort{.device = ibv_get_device_name(id->verbs->device), .number = id->port_num};
}

// Returns the errno value of making one.
absl::StatusOr<int> TryRawQueuePair(ibv_context* context) {
  const DomainHandle domain(ibv_alloc_pd(context));
  if (domain == nullptr) return SystemError(errno, "cannot allocate a protection domain");
  const CompletionQueueHandle queue(ibv_create_cq(context, 2, nullptr, nullptr, 0));
  if (queue == nullptr) return PinningError(errno, "cannot create a completion queue", 4096);
  const QueuePairHandle queue_pair = CreateRawHandle(domain.get(), queue.get(), 1);
  return queue_pair != nullptr ? 0 : errno;
}

absl::StatusOr<std::string> FindLack(ibv_context* context, uint8_t port_number) {
  RDMAD_ASSIGN_OR_RETURN(const PortInfo port, QueryPort(context, port_number));
  if (port.infiniband) return "is on InfiniBand";
  RDMAD_ASSIGN_OR_RETURN(const DeviceLimits limits, QueryLimits(context));
  RDMAD_ASSIGN_OR_RETURN(const int error, TryRawQueuePair(context));
  if (error == EINVAL && limits.steers_flows) {
    return "refuses raw-packet queue pairs, perhaps for lack of CAP_NET_RAW";
  }
  if (error == EOPNOTSUPP || error == EINVAL || error == ENOSYS) {
    return "has no raw-packet queue pairs";
  }
  // The kernel asks for the capability before it asks the driver.
  if (error == EPERM && !limits.steers_flows) {
    return "has no flow steering, and a raw-packet queue pair would need CAP_NET_RAW";
  }
  if (error != 0) return ExplainRawRefusal(error, 1);
  return limits.steers_flows ? "" : "has no flow steering";
}

}  // namespace

absl::StatusOr<RawPort> FindRawPort(const Gid& local) {
  RDMAD_ASSIGN_OR_RETURN(RawPort port, BindTo(local));
  if (!port.lack.empty()) return port;
  RDMAD_ASSIGN_OR_RETURN(const ContextHandle context, OpenContext(port.device));
  RDMAD_ASSIGN_OR_RETURN(const std::string lack, FindLack(context.get(), port.number));
  if (!lack.empty()) port.lack = absl::StrFormat("RDMA device %s %s", Printable(port.device), lack);
  return port;
}

}  // namespace rdmad::verbs

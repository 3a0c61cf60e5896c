#include "dataplane/engines/verbs/trial.h"

#include "base/status.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"

namespace rdmad::verbs {

absl::Status TryDevice(const std::string& name, std::span<std::byte> memory) {
  constexpr size_t kQueueBytes = 4096;
  RDMAD_ASSIGN_OR_RETURN(const ContextHandle context, OpenContext(name));
  const DomainHandle domain(ibv_alloc_pd(context.get()));
  if (domain == nullptr) return SystemError(errno, "cannot allocate a protection domain");
  const MemoryRegionHandle region(
      ibv_reg_mr_iova2(domain.get(), memory.data(), memory.size(), 0, IBV_ACCESS_LOCAL_WRITE));
  if (region == nullptr) return PinningError(errno, "cannot register memory", memory.size());
  const CompletionQueueHandle queue(ibv_create_cq(context.get(), 2, nullptr, nullptr, 0));
  if (queue == nullptr) return PinningError(errno, "cannot create a completion queue", kQueueBytes);
  ibv_qp_init_attr attributes{
      .send_cq = queue.get(),
      .recv_cq = queue.get(),
      .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = IBV_QPT_RC};
  const QueuePairHandle queue_pair(ibv_create_qp(domain.get(), &attributes));
  if (queue_pair == nullptr) return PinningError(errno, "cannot create a queue pair", kQueueBytes);
  return absl::OkStatus();
}

}  // namespace rdmad::verbs

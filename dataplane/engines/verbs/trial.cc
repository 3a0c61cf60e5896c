#include "dataplane/engines/verbs/trial.h"

#include <thread>

#include "base/status.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/queue_pair_calls.h"

namespace rdmad::verbs {
namespace {

struct TrialQueues {
  static absl::StatusOr<TrialQueues> Create(ibv_pd* domain) {
    constexpr size_t kQueueBytes = 4096;
    CompletionQueueHandle queue(ibv_create_cq(domain->context, 4, nullptr, nullptr, 0));
    if (queue == nullptr)
      return PinningError(errno, "cannot create a completion queue", kQueueBytes);
    ibv_qp_init_attr attributes{
        .send_cq = queue.get(),
        .recv_cq = queue.get(),
        .cap = {.max_send_wr = 1, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_RC};
    QueuePairHandle pair(ibv_create_qp(domain, &attributes));
    if (pair == nullptr) return PinningError(errno, "cannot create a queue pair", kQueueBytes);
    return TrialQueues{std::move(queue), std::move(pair)};
  }

  // Enters INIT, with an empty receive posted.
  bool Start(uint8_t port_number, uint64_t id) const {
    ibv_recv_wr request{.wr_id = id};
    ibv_recv_wr* refused = nullptr;
    return TryToApply(pair.get(), ToInit({.port = {.port_number = port_number}}, 0)) == 0 &&
           ibv_post_recv(pair.get(), &request, &refused) == 0;
  }

  bool HasCompleted(uint64_t id) const {
    ibv_wc completion{};
    while (ibv_poll_cq(queue.get(), 1, &completion) == 1) {
      if (completion.wr_id == id) return true;
    }
    return false;
  }

  CompletionQueueHandle queue;
  QueuePairHandle pair;
};

}  // namespace

absl::Status TryDevice(const std::string& name, std::span<std::byte> memory) {
  RDMAD_ASSIGN_OR_RETURN(const ContextHandle context, OpenContext(name));
  const DomainHandle domain(ibv_alloc_pd(context.get()));
  if (domain == nullptr) return SystemError(errno, "cannot allocate a protection domain");
  const MemoryRegionHandle region(
      ibv_reg_mr_iova2(domain.get(), memory.data(), memory.size(), 0, IBV_ACCESS_LOCAL_WRITE));
  if (region == nullptr) return PinningError(errno, "cannot register memory", memory.size());
  return TrialQueues::Create(domain.get()).status();
}

bool ReuseTrial::Passes(ibv_pd* domain, uint8_t port_number) {
  const std::lock_guard lock(mutex_);
  if (passes_) return *passes_;
  const absl::StatusOr<TrialQueues> trial = TrialQueues::Create(domain);
  if (!trial.ok() || !trial->Start(port_number, 1) ||
      TryToApply(trial->pair.get(), ToState(IBV_QPS_ERR)) != 0) {
    return false;
  }
  // A provider learns of the error from the flush.
  constexpr int kMostMilliseconds = 100;
  for (int waited = 0; !trial->HasCompleted(1); ++waited) {
    if (waited == kMostMilliseconds) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  passes_ = TryToApply(trial->pair.get(), ToState(IBV_QPS_RESET)) == 0 &&
            trial->Start(port_number, 2) && !trial->HasCompleted(2);
  return *passes_;
}

}  // namespace rdmad::verbs

#include "dataplane/engines/verbs/queue_pair_calls.h"

#include <array>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "dataplane/engines/verbs/errors.h"

namespace rdmad::verbs {
namespace {

bool IsInErrorState(ibv_qp* queue_pair) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr unused{};
  return ibv_query_qp(queue_pair, &attributes, IBV_QP_STATE, &unused) != 0 ||
         attributes.qp_state == IBV_QPS_ERR;
}

absl::Status DescribeEvent(const ibv_async_event& event, std::string_view device,
                           std::string_view cure) {
  return absl::UnavailableError(absl::StrFormat("RDMA device %s reports \"%s\"; %s", Quote(device),
                                                ibv_event_type_str(event.event_type), cure));
}

}  // namespace

int TryToApply(ibv_qp* queue_pair, Transition step) {
  return ErrnoFromResult(ibv_modify_qp(queue_pair, &step.attributes, step.mask));
}

absl::Status Apply(ibv_qp* queue_pair, const Transition& step, std::string_view state) {
  const int error = TryToApply(queue_pair, step);
  if (error == 0) return absl::OkStatus();
  return SystemError(error, absl::StrFormat("cannot move the queue pair to %s", state),
                     "the kernel log (dmesg) may say why");
}

absl::Status PostReceiveChain(ibv_qp* queue_pair, std::span<const ReceiveRequest> requests,
                              uint32_t lead_bytes) {
  if (requests.empty()) return absl::OkStatus();
  std::array<ibv_sge, kBatchSize> entries;
  std::array<ibv_recv_wr, kBatchSize> chain;
#pragma GCC unroll 4
  for (size_t i = 0; i < requests.size(); ++i) {
    entries[i] = {reinterpret_cast<uintptr_t>(requests[i].data + lead_bytes),
                  requests[i].length - lead_bytes, requests[i].lkey};
    chain[i] = {
        .wr_id = requests[i].id, .next = &chain[i] + 1, .sg_list = &entries[i], .num_sge = 1};
  }
  chain[requests.size() - 1].next = nullptr;
  ibv_recv_wr* refused = nullptr;
  const int error = ErrnoFromResult(ibv_post_recv(queue_pair, chain.data(), &refused));
  return error == 0 ? absl::OkStatus()
                    : FailPost(queue_pair, error, "the device refused a receive");
}

absl::Status FailPost(ibv_qp* queue_pair, int error, std::string_view what) {
  // So that the device lets go of the buffers, and the peer fails instead of waiting for receives.
  TryToApply(queue_pair, ToState(IBV_QPS_ERR));
  return SystemError(error, what, "reset the endpoint, and see the kernel log");
}

absl::Status FatalFailure(const ibv_async_event& event, ibv_qp* queue_pair, std::string_view device,
                          std::string_view cure) {
  switch (event.event_type) {
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
      // An event can be older than the last reset.
      if (event.element.qp != queue_pair || !IsInErrorState(queue_pair)) break;
      return DescribeEvent(event, device, cure);
    case IBV_EVENT_CQ_ERR:
      if (event.element.cq != queue_pair->recv_cq) break;
      return DescribeEvent(event, device, "delete the device's endpoints and create them again");
    case IBV_EVENT_DEVICE_FATAL:
      return DescribeEvent(event, device,
                           "it failed or was removed, so delete its endpoints and see dmesg");
    default:
      break;
  }
  return absl::OkStatus();
}

}  // namespace rdmad::verbs

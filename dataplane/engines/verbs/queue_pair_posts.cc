// The data methods of VerbsQueuePair. A batch is one chain, so the device's doorbell rings once.
#include <endian.h>

#include <array>

#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/queue_pair.h"
#include "dataplane/engines/verbs/queue_pair_calls.h"

namespace rdmad::verbs {
namespace {

ibv_wr_opcode OpcodeOf(const SendRequest& request) {
  switch (request.operation) {
    case Operation::kSend:
      return request.has_immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    case Operation::kWrite:
      return request.has_immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
    default:
      return IBV_WR_RDMA_READ;
  }
}

}  // namespace

absl::Status VerbsQueuePair::PostReceives(std::span<const ReceiveRequest> requests) {
  return PostReceiveChain(handle_.get(), requests, 0);
}

absl::Status VerbsQueuePair::PostSends(std::span<const SendRequest> requests) {
  if (requests.empty()) return absl::OkStatus();
  std::array<ibv_sge, kBatchSize * kMaxGatherRanges> entries;
  ibv_sge* next_entry = entries.data();
  std::array<ibv_send_wr, kBatchSize> chain;
  for (size_t i = 0; i < requests.size(); ++i) {
    const SendRequest& request = requests[i];
    const bool is_inline = request.length > 0 && request.length <= config_.inline_bytes &&
                           request.operation != Operation::kRead;
    ibv_sge* const first_entry = next_entry;
    for (const LocalRange& range : std::span(request.ranges, request.range_count)) {
      // To some hardware a scatter entry of length 0 means 2 GiB.
      if (range.length == 0) continue;
      // It is the processor that copies an inline one.
      *next_entry++ = {is_inline ? reinterpret_cast<uintptr_t>(range.data) : range.address,
                       static_cast<uint32_t>(range.length), range.lkey};
    }
    chain[i] = {.wr_id = request.id,
                .next = &chain[i] + 1,
                .sg_list = first_entry,
                .num_sge = static_cast<int>(next_entry - first_entry),
                .opcode = OpcodeOf(request),
                .send_flags = (request.signalled ? unsigned{IBV_SEND_SIGNALED} : 0) |
                              (is_inline ? unsigned{IBV_SEND_INLINE} : 0),
                .imm_data = htobe32(request.immediate),
                .wr = {.rdma = {request.remote_address, request.rkey}}};
  }
  chain[requests.size() - 1].next = nullptr;
  sending_.store(true, std::memory_order_relaxed);
  ibv_send_wr* refused = nullptr;
  const int error = ErrnoFromResult(ibv_post_send(handle_.get(), chain.data(), &refused));
  return error == 0 ? absl::OkStatus()
                    : FailPost(handle_.get(), error, "the device refused a send");
}

void VerbsQueuePair::NoteSendCompleted(bool more_outstanding) {
  send_completions_.Add();
  sending_.store(more_outstanding, std::memory_order_relaxed);
}

}  // namespace rdmad::verbs

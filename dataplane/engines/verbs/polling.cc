#include "dataplane/engines/verbs/polling.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "dataplane/engines/engine.h"

namespace rdmad::verbs {
namespace {

CompletionStatus StatusOf(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_WR_FLUSH_ERR:
      return CompletionStatus::kFlushed;
    case IBV_WC_LOC_LEN_ERR:
    // How rxe reports it. Otherwise this means a malformed request, and we post none.
    case IBV_WC_LOC_QP_OP_ERR:
      return CompletionStatus::kMessageTooLarge;
    case IBV_WC_REM_INV_REQ_ERR:
      return CompletionStatus::kRefusedByPeer;
    case IBV_WC_REM_ACCESS_ERR:
    // What the target of a WRITE with an immediate gets.
    case IBV_WC_LOC_ACCESS_ERR:
      return CompletionStatus::kAccessRefused;
    case IBV_WC_REM_OP_ERR:
      return CompletionStatus::kFailedAtPeer;
    case IBV_WC_RETRY_EXC_ERR:
      return CompletionStatus::kRetriesExceeded;
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return CompletionStatus::kRnrRetriesExceeded;
    default:
      return CompletionStatus::kOtherFault;
  }
}

// Of a failed completion only the ID and the status mean anything.
[[gnu::cold, gnu::noinline]] Completion FailureOf(uint64_t id, ibv_wc_status status) {
  return {.id = id, .status = StatusOf(status), .detail = ibv_wc_status_str(status)};
}

Completion SuccessOf(const ibv_wc& raw) {
  const bool has_immediate = (raw.wc_flags & IBV_WC_WITH_IMM) != 0;
  return {.id = raw.wr_id,
          .length = raw.byte_len,
          .immediate = has_immediate ? be32toh(raw.imm_data) : 0,
          .has_immediate = has_immediate,
          .is_write = raw.opcode == IBV_WC_RECV_RDMA_WITH_IMM,
          .checksums_hold = (raw.wc_flags & IBV_WC_IP_CSUM_OK) != 0};
}

// Whether all but the ID, the length and the immediate come out the same.
bool IsLike(const ibv_wc& one, const ibv_wc& other) {
  return one.status == other.status && one.opcode == other.opcode && one.wc_flags == other.wc_flags;
}

Completion CurrentOf(ibv_cq_ex* queue) {
  if (queue->status != IBV_WC_SUCCESS) return FailureOf(queue->wr_id, queue->status);
  if ((queue->wr_id & kSendIdBit) != 0) return {.id = queue->wr_id};
  ibv_wc raw{.wr_id = queue->wr_id, .opcode = ibv_wc_read_opcode(queue)};
  raw.byte_len = ibv_wc_read_byte_len(queue);
  raw.wc_flags = ibv_wc_read_wc_flags(queue);
  if ((raw.wc_flags & IBV_WC_WITH_IMM) != 0) raw.imm_data = ibv_wc_read_imm_data(queue);
  Completion completion = SuccessOf(raw);
  completion.time_ns = static_cast<int64_t>(ibv_wc_read_completion_ts(queue));
  return completion;
}

}  // namespace

size_t PollPlain(ibv_cq* queue, std::span<Completion> out) {
  std::array<ibv_wc, kBatchSize> raw;
  const int count = std::max(0, ibv_poll_cq(queue, static_cast<int>(out.size()), raw.data()));
  const ibv_wc* const end = raw.data() + count;
  Completion* completion = out.data();
  for (const ibv_wc* next = raw.data(); next != end;) {
    const ibv_wc first = *next;
    if (first.status != IBV_WC_SUCCESS) {
      *completion++ = FailureOf(next++->wr_id, first.status);
      continue;
    }
    // Nearly always a whole batch is alike.
    const Completion model = SuccessOf(first);
    const uint32_t immediate_mask = model.has_immediate ? UINT32_MAX : 0;
#pragma GCC unroll 4
    for (; next != end; ++next, ++completion) {
      if (!IsLike(*next, first)) break;
      std::memcpy(completion, &model, sizeof(model));
      completion->id = next->wr_id;
      completion->length = next->byte_len;
      completion->immediate = be32toh(next->imm_data) & immediate_mask;
    }
  }
  return count;
}

size_t PollTimed(ibv_cq_ex* queue, std::span<Completion> out) {
  ibv_poll_cq_attr attributes{};
  // A poll that does not start must not be ended.
  if (out.empty() || ibv_start_poll(queue, &attributes) != 0) return 0;
  size_t count = 0;
  do {
    out[count++] = CurrentOf(queue);
  } while (count < out.size() && ibv_next_poll(queue) == 0);
  ibv_end_poll(queue);
  return count;
}

ibv_cq* CreateTimedQueue(ibv_context* context, uint32_t capacity, ibv_comp_channel* channel) {
  ibv_cq_init_attr_ex attributes{.cqe = capacity,
                                 .channel = channel,
                                 .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM |
                                             IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  return ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attributes));
}

}  // namespace rdmad::verbs

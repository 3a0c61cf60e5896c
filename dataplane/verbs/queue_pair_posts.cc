// The data methods of VerbsQueuePair. A batch is one chain, so the device's doorbell rings once.
#include <endian.h>

#include <array>

#include "dataplane/verbs/errors.h"
#include "dataplane/verbs/queue_pair.h"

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
  if (requests.empty()) return absl::OkStatus();
  std::array<ibv_sge, kBatchSize> entries;
  std::array<ibv_recv_wr, kBatchSize> chain;
  for (size_t i = 0; i < requests.size(); ++i) {
    entries[i] = {reinterpret_cast<uintptr_t>(requests[i].data), requests[i].length,
                  requests[i].lkey};
    chain[i] = {
        .wr_id = requests[i].id, .next = &chain[i] + 1, .sg_list = &entries[i], .num_sge = 1};
  }
  chain[requests.size() - 1].next = nullptr;
  ibv_recv_wr* refused = nullptr;
  const int error = ErrnoFromResult(ibv_post_recv(handle_.get(), chain.data(), &refused));
  return error == 0 ? absl::OkStatus() : FailPost(error, "the device refused a receive");
}

absl::Status VerbsQueuePair::PostSends(std::span<const SendRequest> requests) {
  if (requests.empty()) return absl::OkStatus();
  std::array<ibv_sge, kBatchSize> entries;
  std::array<ibv_send_wr, kBatchSize> chain;
  for (size_t i = 0; i < requests.size(); ++i) {
    const SendRequest& request = requests[i];
    entries[i] = {request.address, request.length, request.lkey};
    chain[i] = {.wr_id = request.id,
                .next = &chain[i] + 1,
                .sg_list = &entries[i],
                // To some hardware a scatter entry of length 0 means 2 GiB.
                .num_sge = request.length > 0 ? 1 : 0,
                .opcode = OpcodeOf(request),
                .send_flags = request.signalled ? unsigned{IBV_SEND_SIGNALED} : 0,
                .imm_data = htobe32(request.immediate),
                .wr = {.rdma = {request.remote_address, request.rkey}}};
  }
  chain[requests.size() - 1].next = nullptr;
  ibv_send_wr* refused = nullptr;
  const int error = ErrnoFromResult(ibv_post_send(handle_.get(), chain.data(), &refused));
  return error == 0 ? absl::OkStatus() : FailPost(error, "the device refused a send");
}

}  // namespace rdmad::verbs

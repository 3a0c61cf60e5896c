// For LD_PRELOAD: an RDMA device with no wire, on which every receive of a connected queue pair
// completes at once, until SYNTHETIC_FRAMES have. What is left to measure is rdmad's own work.
// With SYNTHETIC_PAUSE_US they come singly, that far apart. They have SYNTHETIC_BYTES, or 4096.
// It has one queue pair and one completion queue, and writes no payload: the slots keep the bytes
// of the file SYNTHETIC_FILL, if there is one.
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>

namespace {

constexpr size_t kMostReceives = 1 << 15;
constexpr uint32_t kFrameBytes = 4096;

ibv_device the_device{.transport_type = IBV_TRANSPORT_IB, .name = "synthetic0"};
std::array the_list = {&the_device, static_cast<ibv_device*>(nullptr)};
std::atomic<ibv_qp_state> state = IBV_QPS_RESET;
int channel_fd = -1;

// The worker's.
std::array<uint64_t, kMostReceives> receives;
uint64_t posted = 0;
uint64_t completed = 0;
const uint64_t kFrameLimit = std::strtoull(std::getenv("SYNTHETIC_FRAMES"), nullptr, 10);
const char* const kBytes = std::getenv("SYNTHETIC_BYTES");
const char* const kPause = std::getenv("SYNTHETIC_PAUSE_US");

bool IsDue() {
  using Clock = std::chrono::steady_clock;
  static const std::chrono::microseconds pause(std::strtoull(kPause, nullptr, 10));
  static Clock::time_point next;
  const Clock::time_point now = Clock::now();
  if (now < next) return false;
  next = now + pause;
  return true;
}

int QueryPort(ibv_context* /*context*/, uint8_t /*number*/, ibv_port_attr* port, size_t /*size*/) {
  *port = {.state = IBV_PORT_ACTIVE,
           .active_mtu = IBV_MTU_4096,
           .max_msg_sz = 1U << 30,
           .link_layer = IBV_LINK_LAYER_ETHERNET};
  return 0;
}

int Post(ibv_qp* /*queue_pair*/, ibv_recv_wr* request, ibv_recv_wr** /*refused*/) {
  uint64_t next = posted;
  for (; request != nullptr; request = request->next) {
    receives[next++ % kMostReceives] = request->wr_id;
  }
  posted = next;
  return 0;
}

int Poll(ibv_cq* /*queue*/, int room, ibv_wc* out) {
  const ibv_qp_state now = state;
  if (now != IBV_QPS_RTS && now != IBV_QPS_ERR) return 0;
  if (kPause != nullptr && now == IBV_QPS_RTS) room = IsDue() ? 1 : 0;
  const uint64_t first = completed;
  completed = std::min({posted, first + room, now == IBV_QPS_ERR ? UINT64_MAX : kFrameLimit});
  const ibv_wc_status status = now == IBV_QPS_ERR ? IBV_WC_WR_FLUSH_ERR : IBV_WC_SUCCESS;
  for (uint64_t number = first, end = completed; number < end; ++number, ++out) {
    out->wr_id = receives[number % kMostReceives];
    out->status = status;
    out->opcode = IBV_WC_RECV;
    out->byte_len = kFrameBytes;
    out->imm_data = htonl(number << 8);
    out->wc_flags = IBV_WC_WITH_IMM;
  }
  for (uint64_t number = first; kBytes != nullptr && number < completed; ++number) {
    (--out)->byte_len = std::strtoul(kBytes, nullptr, 10);
  }
  return static_cast<int>(completed - first);
}

int Arm(ibv_cq* /*queue*/, int /*solicited_only*/) { return 0; }

template <typename T>
int Free(T* object) {
  delete object;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
extern "C" {

ibv_device** ibv_get_device_list(int* count) {
  *count = 1;
  return the_list.data();
}
void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  auto* const whole = new verbs_context{
      .query_port = QueryPort,
      .sz = sizeof(verbs_context),
      .context = {.device = device,
                  .ops = {.poll_cq = Poll, .req_notify_cq = Arm, .post_recv = Post},
                  .async_fd = eventfd(0, 0),
                  .abi_compat = __VERBS_ABI_IS_EXTENDED}};  // NOLINT(performance-no-int-to-ptr)
  return &whole->context;
}
int ibv_close_device(ibv_context* context) {
  close(context->async_fd);
  return Free(verbs_get_ctx(context));
}

int ibv_query_device(ibv_context*, ibv_device_attr* attributes) {
  *attributes = {.max_qp_wr = kMostReceives, .max_sge = 32, .max_cqe = 1 << 20, .phys_port_cnt = 1};
  return 0;
}
ssize_t _ibv_query_gid_table(ibv_context*, ibv_gid_entry* entries, size_t, uint32_t, size_t) {
  *entries = {.port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V2};
  return inet_pton(AF_INET6, "::ffff:127.0.0.1", entries->gid.raw);
}
int _ibv_query_gid_ex(ibv_context* context, uint32_t, uint32_t, ibv_gid_entry* entry, uint32_t,
                      size_t size) {
  return _ibv_query_gid_table(context, entry, 1, 0, size) == 1 ? 0 : EINVAL;
}
int ibv_get_pkey_index(ibv_context*, uint8_t, __be16) { return 0; }

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{.context = context}; }
int ibv_dealloc_pd(ibv_pd* domain) { return Free(domain); }
ibv_mr* ibv_reg_mr_iova2(ibv_pd*, void* memory, size_t bytes, uint64_t, unsigned) {
  if (const char* const fill = std::getenv("SYNTHETIC_FILL")) {
    std::ifstream(fill).read(static_cast<char*>(memory), static_cast<std::streamsize>(bytes));
  }
  return new ibv_mr{};
}
int ibv_dereg_mr(ibv_mr* region) { return Free(region); }

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return new ibv_comp_channel{.context = context, .fd = channel_fd = eventfd(0, 0)};
}
int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  close(channel->fd);
  return Free(channel);
}
int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq**, void**) {
  eventfd_t count = 0;
  return eventfd_read(channel->fd, &count);
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}

ibv_cq* ibv_create_cq(ibv_context* context, int, void*, ibv_comp_channel*, int) {
  return new ibv_cq{.context = context};
}
int ibv_destroy_cq(ibv_cq* queue) { return Free(queue); }

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr*) {
  return new ibv_qp{.context = domain->context, .qp_num = 0x11};
}
int ibv_destroy_qp(ibv_qp* queue_pair) { return Free(queue_pair); }
int ibv_query_qp(ibv_qp*, ibv_qp_attr*, int, ibv_qp_init_attr*) { return EOPNOTSUPP; }
int ibv_modify_qp(ibv_qp*, ibv_qp_attr* attributes, int) {
  state = attributes->qp_state;
  return eventfd_write(channel_fd, 1);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)

// The functions of libibverbs and librdmacm that a UDP endpoint calls, as their manual has them.
#include <gtest/gtest.h>
#include <net/if.h>
#include <rdma/rdma_cma.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>

#include "base/copy.h"
#include "tests/stand_in/nic.h"

namespace {

using rdmad::stand_in::TheNic;

ibv_device the_device{.transport_type = IBV_TRANSPORT_IB, .name = "nic0"};
ibv_context cm_context{.device = &the_device};

template <typename T>
T* Make(const std::string& call, const T& value, const std::vector<const void*>& parents = {}) {
  if (TheNic().Refuses(call)) return nullptr;
  T* const object = new T(value);
  TheNic().Adopt(object, parents);
  return object;
}

template <typename T>
int Destroy(const std::string& call, T* object) {
  TheNic().Forget(object, call);
  delete object;
  return 0;
}

int QueryPortOp(ibv_context* /*context*/, uint8_t number, ibv_port_attr* port, size_t /*size*/) {
  if (TheNic().Refuses("ibv_query_port")) return EIO;
  EXPECT_EQ(number, 1);
  *port = {.state = IBV_PORT_ACTIVE};
  port->link_layer = TheNic().infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
  return 0;
}

int QueryDeviceOp(ibv_context* context, const ibv_query_device_ex_input* /*input*/,
                  ibv_device_attr_ex* attributes, size_t /*size*/) {
  *attributes = {.completion_timestamp_mask = UINT64_MAX, .hca_core_clock = 1000};
  return ibv_query_device(context, &attributes->orig_attr);
}

int ReadCounterOp(ibv_context* /*context*/, ibv_values_ex* values) {
  values->raw_clock = {.tv_nsec = static_cast<int64_t>(*TheNic().ticks)};
  return 0;
}

int PollOp(ibv_cq* /*queue*/, int room, ibv_wc* out) {
  const std::lock_guard lock(TheNic().mutex);
  int count = 0;
  for (auto& waiting = TheNic().completions; count < room && !waiting.empty();
       waiting.pop_front()) {
    out[count++] = waiting.front();
  }
  return count;
}

// Every completion is stamped with 1.
struct ExtendedQueue : ibv_cq_ex {
  static const ibv_wc& Current(ibv_cq_ex* queue) {
    return static_cast<ExtendedQueue*>(queue)->current;
  }
  static int Next(ibv_cq_ex* queue) {
    ibv_wc& next = static_cast<ExtendedQueue*>(queue)->current;
    if (PollOp(nullptr, 1, &next) == 0) return ENOENT;
    queue->wr_id = next.wr_id;
    queue->status = next.status;
    return 0;
  }

  ibv_wc current{};
} the_extended_queue;

ibv_cq_ex* CreateExtendedQueueOp(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  TheNic().extended_queues.push_back(attributes->wc_flags);
  ExtendedQueue& queue = the_extended_queue;
  queue.context = context;
  queue.channel = attributes->channel;
  queue.cqe = static_cast<int>(attributes->cqe);
  queue.start_poll = [](ibv_cq_ex* self, ibv_poll_cq_attr*) { return ExtendedQueue::Next(self); };
  queue.next_poll = ExtendedQueue::Next;
  queue.end_poll = [](ibv_cq_ex*) {};
  queue.read_opcode = [](ibv_cq_ex* self) { return ExtendedQueue::Current(self).opcode; };
  queue.read_byte_len = [](ibv_cq_ex* self) { return ExtendedQueue::Current(self).byte_len; };
  queue.read_wc_flags = [](ibv_cq_ex* self) { return ExtendedQueue::Current(self).wc_flags; };
  queue.read_completion_ts = [](ibv_cq_ex*) { return uint64_t{1}; };
  TheNic().Adopt(&queue, {context, attributes->channel});
  return &queue;
}

int ArmOp(ibv_cq* /*queue*/, int /*solicited_only*/) {
  const std::lock_guard lock(TheNic().mutex);
  TheNic().armed = true;
  return 0;
}

int PostOp(ibv_qp* queue_pair, ibv_recv_wr* request, ibv_recv_wr** /*refused*/) {
  auto& nic = TheNic();
  const std::lock_guard lock(nic.mutex);
  if (nic.Refuses("ibv_post_recv")) return EIO;
  EXPECT_NE(queue_pair->state, IBV_QPS_RESET);
  for (const auto first = reinterpret_cast<uintptr_t>(nic.registered.data()); request != nullptr;
       request = request->next) {
    const ibv_sge& buffer = *request->sg_list;
    EXPECT_EQ(request->num_sge, 1);
    EXPECT_TRUE(buffer.addr >= first &&
                buffer.addr + buffer.length <= first + nic.registered.size());
    nic.receives.emplace_back(request->wr_id, buffer);
  }
  EXPECT_LE(nic.receives.size(), nic.receive_depth);
  if (queue_pair->state == IBV_QPS_ERR) nic.FlushReceives();
  return 0;
}

ibv_flow* CreateFlowOp(ibv_qp* queue_pair, ibv_flow_attr* attributes) {
  const std::lock_guard lock(TheNic().mutex);
  ibv_flow* const flow =
      Make("ibv_create_flow", ibv_flow{.context = queue_pair->context}, {queue_pair});
  EXPECT_EQ(attributes->size, sizeof(rdmad::verbs::FlowRule));
  if (flow != nullptr)
    std::memcpy(&TheNic().rules[flow], attributes, sizeof(rdmad::verbs::FlowRule));
  return flow;
}

int DestroyFlowOp(ibv_flow* flow) {
  const std::lock_guard lock(TheNic().mutex);
  TheNic().rules.erase(flow);
  return Destroy("ibv_destroy_flow", flow);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ibv_device** ibv_get_device_list(int* count) {
  *count = 1;
  return Make("ibv_get_device_list", &the_device);
}
void ibv_free_device_list(ibv_device** list) { Destroy("ibv_free_device_list", list); }
const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  if (TheNic().Refuses("ibv_open_device")) return nullptr;
  auto* const whole = new verbs_context{
      .query_port = QueryPortOp,
      .ibv_destroy_flow = DestroyFlowOp,
      .ibv_create_flow = CreateFlowOp,
      .sz = sizeof(verbs_context),
      .context = {.device = device,
                  .ops = {.poll_cq = PollOp, .req_notify_cq = ArmOp, .post_recv = PostOp},
                  .async_fd = eventfd(0, 0),
                  .abi_compat = __VERBS_ABI_IS_EXTENDED}};  // NOLINT(performance-no-int-to-ptr)
  if (TheNic().ticks) {
    whole->query_device_ex = QueryDeviceOp;
    whole->query_rt_values = ReadCounterOp;
    whole->create_cq_ex = CreateExtendedQueueOp;
  }
  TheNic().Adopt(&whole->context, {});
  return &whole->context;
}
int ibv_close_device(ibv_context* context) {
  TheNic().Forget(context, "ibv_close_device");
  close(context->async_fd);
  delete verbs_get_ctx(context);
  return 0;
}

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* attributes) {
  if (TheNic().Refuses("ibv_query_device")) return EIO;
  *attributes = {
      .max_qp_wr = 1024,
      .device_cap_flags = TheNic().steers_flows ? unsigned{IBV_DEVICE_MANAGED_FLOW_STEERING} : 0,
      .max_cqe = 4096,
      .phys_port_cnt = 1};
  return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* /*context*/, ibv_gid_entry* entries, size_t /*room*/,
                             uint32_t /*flags*/, size_t /*size*/) {
  *entries = {
      .port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V2, .ndev_ifindex = if_nametoindex("lo")};
  rdmad::CopyAll(rdmad::Gid::FromIpv4(htonl(INADDR_LOOPBACK)).bytes, entries->gid.raw);
  return 1;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  eventfd_t count = 0;
  *event = {.event_type = IBV_EVENT_DEVICE_FATAL};
  return eventfd_read(context->async_fd, &count);
}
void ibv_ack_async_event(ibv_async_event* /*event*/) {}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return Make("ibv_alloc_pd", ibv_pd{.context = context}, {context});
}
int ibv_dealloc_pd(ibv_pd* domain) { return Destroy("ibv_dealloc_pd", domain); }

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* start, size_t length, uint64_t /*iova*/,
                         unsigned access) {
  EXPECT_EQ(access, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING);
  TheNic().registered = {static_cast<std::byte*>(start), length};
  return Make("ibv_reg_mr", ibv_mr{}, {domain});
}
int ibv_dereg_mr(ibv_mr* region) {
  EXPECT_EQ(TheNic().queue_pair, nullptr) << "the device could still write there";
  return Destroy("ibv_dereg_mr", region);
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  auto* const channel = Make("ibv_create_comp_channel", ibv_comp_channel{context}, {context});
  if (channel != nullptr) channel->fd = eventfd(0, 0);
  return channel;
}
int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  close(channel->fd);
  return Destroy("ibv_destroy_comp_channel", channel);
}
int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** /*queue*/, void** /*context*/) {
  eventfd_t count = 0;
  return eventfd_read(channel->fd, &count);
}
void ibv_ack_cq_events(ibv_cq* /*queue*/, unsigned /*count*/) {}

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* /*own*/, ibv_comp_channel* channel,
                      int /*vector*/) {
  return Make("ibv_create_cq", ibv_cq{.context = context, .channel = channel, .cqe = entries},
              {context, channel});
}
int ibv_destroy_cq(ibv_cq* queue) {
  if (ibv_cq_ex_to_cq(&the_extended_queue) != queue) return Destroy("ibv_destroy_cq", queue);
  TheNic().Forget(queue, "ibv_destroy_cq");
  return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* attributes) {
  auto& nic = TheNic();
  const std::lock_guard lock(nic.mutex);
  EXPECT_EQ(attributes->qp_type, IBV_QPT_RAW_PACKET);
  EXPECT_EQ(attributes->cap.max_recv_sge, 1);
  errno = nic.needs_send_queue && attributes->cap.max_send_wr == 0 ? EINVAL : nic.raw_refusal;
  if (errno != 0) return nullptr;
  nic.receive_depth = attributes->cap.max_recv_wr;
  return nic.queue_pair = Make("ibv_create_qp",
                               ibv_qp{.context = domain->context, .recv_cq = attributes->recv_cq},
                               {domain, attributes->recv_cq, attributes->send_cq});
}
int ibv_destroy_qp(ibv_qp* queue_pair) {
  const std::lock_guard lock(TheNic().mutex);
  TheNic().queue_pair = nullptr;
  TheNic().receives.clear();
  return Destroy("ibv_destroy_qp", queue_pair);
}

int ibv_modify_qp(ibv_qp* queue_pair, ibv_qp_attr* attributes, int mask) {
  auto& nic = TheNic();
  const std::lock_guard lock(nic.mutex);
  const ibv_qp_state state = attributes->qp_state;
  if (nic.Refuses(std::array{"to RESET", "to INIT", "to RTR", "", "", "", "to ERR"}[state]))
    return EIO;
  // For a raw-packet queue pair, the kernel allows no other attribute.
  EXPECT_EQ(mask, state == IBV_QPS_INIT ? IBV_QP_STATE | IBV_QP_PORT : IBV_QP_STATE);
  if (state == IBV_QPS_INIT) {
    EXPECT_TRUE(queue_pair->state == IBV_QPS_RESET && attributes->port_num == 1);
  } else if (state == IBV_QPS_RTR) {
    EXPECT_EQ(queue_pair->state, IBV_QPS_INIT);
  }
  queue_pair->state = state;
  if (state == IBV_QPS_ERR) nic.FlushReceives();
  if (state == IBV_QPS_RESET) nic.receives.clear();
  return 0;
}

rdma_event_channel* rdma_create_event_channel() {
  auto* const channel = Make("rdma_create_event_channel", rdma_event_channel{});
  if (channel != nullptr) channel->fd = eventfd(0, 0);
  return channel;
}
void rdma_destroy_event_channel(rdma_event_channel* channel) {
  close(channel->fd);
  Destroy("rdma_destroy_event_channel", channel);
}

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* /*own*/,
                   rdma_port_space /*space*/) {
  *id = Make("rdma_create_id", rdma_cm_id{}, {channel});
  return *id != nullptr ? 0 : -1;
}
int rdma_destroy_id(rdma_cm_id* id) { return Destroy("rdma_destroy_id", id); }

int rdma_bind_addr(rdma_cm_id* id, sockaddr* address) {
  if (TheNic().Refuses("rdma_bind_addr")) return -1;
  EXPECT_EQ(reinterpret_cast<sockaddr_in*>(address)->sin_addr.s_addr, htonl(INADDR_LOOPBACK));
  id->verbs = &cm_context;
  id->port_num = 1;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

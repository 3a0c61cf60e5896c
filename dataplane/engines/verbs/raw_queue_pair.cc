#include "dataplane/engines/verbs/raw_queue_pair.h"

#include <mutex>

#include "base/status.h"
#include "dataplane/engines/udp/destination_sockets.h"
#include "dataplane/engines/udp/receive_only.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/flow_rule.h"
#include "dataplane/engines/verbs/queue_pair_calls.h"

namespace rdmad::verbs {
namespace {

class RawQueuePair final : public udp::ReceiveOnlyQueuePair, private EventMonitor::Listener {
 public:
  RawQueuePair(std::unique_ptr<CompletionQueues::Reservation> reservation, QueuePairHandle handle,
               EventMonitor& events, const QueuePairConfig& config)
      : reservation_(std::move(reservation)),
        handle_(std::move(handle)),
        events_(events),
        config_(config),
        sockets_(config.port, udp::DestinationSockets::kRefuseAll) {
    events_.Add(*this);
  }
  ~RawQueuePair() override { events_.Remove(*this); }

  absl::Status OpenSockets() { return sockets_.Open(); }

  LocalPort port() const override { return sockets_.port(); }
  // A device counts its drops for the whole port, if at all.
  EngineCounters counters() const override {
    const udp::DestinationSockets::Counts counts = sockets_.counts();
    return {.drops = {{Drop::kBypassedNic, counts.kernel_drops + counts.discarded}},
            .joined_on = sockets_.joined_on()};
  }
  bool FollowNetwork() override { return sockets_.FollowNetwork(); }

  absl::Status ToInit() override {
    RDMAD_RETURN_IF_ERROR(OpenSockets());
    Transition step = ToState(IBV_QPS_INIT);
    step.attributes.port_num = config_.port.port_number;
    step.mask |= IBV_QP_PORT;
    RDMAD_RETURN_IF_ERROR(Apply(handle_.get(), step, "INIT"));
    SetRunning(true);
    return absl::OkStatus();
  }

  absl::Status ToReadyToReceive(const Address& /*remote*/, uint32_t /*mtu_bytes*/) override {
    RDMAD_RETURN_IF_ERROR(Apply(handle_.get(), ToState(IBV_QPS_RTR), "RTR"));
    std::vector<FlowHandle> flows;
    for (const Destination& destination : sockets_.port().destinations) {
      FlowRule rule = RuleFor(destination, config_.port);
      FlowHandle flow(ibv_create_flow(handle_.get(), &rule.attributes));
      if (flow == nullptr) {
        const int error = errno;
        return SystemError(error, "cannot steer " + destination.ToString() + " to the queue pair",
                           "check that the NIC has flow steering on and room for more rules, and "
                           "that rdmad has CAP_NET_RAW; or ask for the soft engine");
      }
      flows.push_back(std::move(flow));
    }
    flows_ = std::move(flows);
    return absl::OkStatus();
  }

  absl::Status ToError() override { return Leave(IBV_QPS_ERR, "ERROR"); }
  absl::Status ToReset() override { return Leave(IBV_QPS_RESET, "RESET"); }

  absl::Status PostReceives(std::span<const ReceiveRequest> requests) override {
    return PostReceiveChain(handle_.get(), requests, kEthernetLeadBytes);
  }

 private:
  absl::Status Leave(ibv_qp_state state, std::string_view name) {
    SetRunning(false);
    flows_.clear();
    sockets_.Close();
    return Apply(handle_.get(), ToState(state), name);
  }

  void SetRunning(bool running) {
    const std::lock_guard lock(mutex_);
    running_ = running;
  }

  // A link that goes down breaks nothing here: datagrams come again when it is back.
  void OnEvent(const ibv_async_event& event) override {
    const std::lock_guard lock(mutex_);
    if (!running_) return;
    const absl::Status failure = FatalFailure(event, handle_.get(), config_.port.device,
                                              "reset the endpoint, and see the kernel log");
    if (failure.ok()) return;
    running_ = false;
    config_.on_failure(failure);
  }

  const std::unique_ptr<CompletionQueues::Reservation> reservation_;
  const QueuePairHandle handle_;
  EventMonitor& events_;
  const QueuePairConfig config_;
  // Nothing reads them. They hold the ports, and make the kernel ask the switch for the groups.
  udp::DestinationSockets sockets_;
  std::vector<FlowHandle> flows_;

  // Orders events against control methods.
  std::mutex mutex_;
  bool running_ = false;
};

}  // namespace

QueuePairHandle CreateRawHandle(ibv_pd* domain, ibv_cq* queue, uint32_t receive_depth) {
  // With a send queue mlx5 has one more object to take through the states, and nothing sends. Other
  // drivers insist on one.
  QueuePairHandle handle;
  for (const uint32_t sends : {0, 1}) {
    ibv_qp_init_attr attributes{.send_cq = queue,
                                .recv_cq = queue,
                                .cap = {.max_send_wr = sends,
                                        .max_recv_wr = receive_depth,
                                        .max_send_sge = sends,
                                        .max_recv_sge = 1},
                                .qp_type = IBV_QPT_RAW_PACKET};
    handle.reset(ibv_create_qp(domain, &attributes));
    if (handle != nullptr || errno != EINVAL) break;
  }
  return handle;
}

absl::Status ExplainRawRefusal(int error, uint32_t receive_depth) {
  constexpr std::string_view kWhat = "cannot create a raw-packet queue pair";
  if (error != EPERM) return PinningError(error, kWhat, receive_depth * sizeof(ibv_sge));
  return SystemError(error, kWhat,
                     "it needs CAP_NET_RAW (setcap cap_net_raw+ep rdmad; systemd: "
                     "AmbientCapabilities=CAP_NET_RAW; Docker: --cap-add=NET_RAW), and the soft "
                     "engine does not");
}

absl::StatusOr<std::unique_ptr<QueuePair>> CreateRawQueuePair(ibv_pd* domain,
                                                              CompletionQueues& completion_queues,
                                                              EventMonitor& events,
                                                              const QueuePairConfig& config) {
  RDMAD_ASSIGN_OR_RETURN(auto reservation,
                         completion_queues.Reserve(config.receive_depth + 1, config.timed));
  QueuePairHandle handle = CreateRawHandle(domain, reservation->queue(), config.receive_depth);
  if (handle == nullptr) return ExplainRawRefusal(errno, config.receive_depth);
  auto queue_pair =
      std::make_unique<RawQueuePair>(std::move(reservation), std::move(handle), events, config);
  // Its owner needs to know the ports now.
  RDMAD_RETURN_IF_ERROR(queue_pair->OpenSockets());
  return queue_pair;
}

}  // namespace rdmad::verbs

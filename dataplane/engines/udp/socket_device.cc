#include "dataplane/engines/udp/socket_device.h"

#include "dataplane/engines/udp/socket_poller.h"
#include "dataplane/engines/udp/socket_queue_pair.h"

namespace rdmad::udp {
namespace {

class SocketQueuePair final : public SocketsQueuePair {
 public:
  SocketQueuePair(SocketPoller& poller, WorkerContext& worker, const QueuePairConfig& config,
                  int buffer_bytes)
      : SocketsQueuePair(config.port, buffer_bytes),
        poller_(poller),
        worker_(worker),
        member_(sockets(), config.receive_depth, config.on_loss) {
    worker_.Run([this] { poller_.Add(member_); });
  }
  ~SocketQueuePair() override {
    worker_.Run([this] { poller_.Remove(member_); });
  }

  absl::Status ToInit() override { return sockets().Open(); }

  absl::Status ToReadyToReceive(const Address& /*remote*/, uint32_t /*mtu_bytes*/) override {
    absl::Status started;
    worker_.Run([&] { started = poller_.StartReading(member_); });
    return started;
  }

  absl::Status ToError() override {
    worker_.Run([this] { poller_.BeginFlush(member_); });
    // The worker takes a turn between any two of these.
    for (bool flushed = false; !flushed;) worker_.Run([&] { flushed = member_.receives.empty(); });
    Close();
    return absl::OkStatus();
  }

  absl::Status ToReset() override {
    Close();
    worker_.Run([this] {
      member_.receives.Clear();
      member_.flushing = false;
    });
    return absl::OkStatus();
  }

  absl::Status PostReceives(std::span<const ReceiveRequest> requests) override {
    for (const ReceiveRequest& request : requests) member_.receives.Push(request);
    poller_.Schedule(member_);
    return absl::OkStatus();
  }

  void ReportLosses(bool is_final, absl::FunctionRef<void(const Loss&)> tell) override {
    member_.losses.Report(is_final, tell);
  }

 private:
  void Close() {
    worker_.Run([this] { poller_.StopReading(member_); });
    sockets().Close();
  }

  SocketPoller& poller_;
  WorkerContext& worker_;
  SocketPoller::Member member_;
};

class SocketSource final : public CompletionSource {
 public:
  SocketSource(UniqueFd epoll, WorkerContext& worker, int buffer_bytes)
      : poller_(std::move(epoll)), worker_(worker), buffer_bytes_(buffer_bytes) {}

  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& /*domain*/,
                                                             QueuePairConfig config) override {
    auto queue_pair = std::make_unique<SocketQueuePair>(poller_, worker_, config, buffer_bytes_);
    // Its owner needs to know the ports now.
    RDMAD_RETURN_IF_ERROR(queue_pair->ToInit());
    return queue_pair;
  }

  Polled Poll(std::span<Completion> out) override { return poller_.Poll(out); }
  void Flush() override {}

  // Epoll is always armed.
  void Arm() override {}
  Sleep NextSleep() const override { return poller_.NextSleep(); }
  void Wake() override {}

 private:
  SocketPoller poller_;
  WorkerContext& worker_;
  const int buffer_bytes_;
};

}  // namespace

std::unique_ptr<Device> OpenSocketDevice(int buffer_bytes) {
  return std::make_unique<SocketsDevice<SocketSource>>(buffer_bytes);
}

}  // namespace rdmad::udp

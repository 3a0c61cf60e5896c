#include "dataplane/engines/udp/socket_device.h"

#include <sys/epoll.h>

#include "base/status.h"
#include "dataplane/engines/udp/receive_only.h"
#include "dataplane/engines/udp/socket_poller.h"
#include "dataplane/engines/unpinned_domain.h"
#include "net/ip_stack.h"

namespace rdmad::udp {
namespace {

class SocketQueuePair final : public ReceiveOnlyQueuePair {
 public:
  SocketQueuePair(SocketPoller& poller, WorkerContext& worker, const QueuePairConfig& config,
                  int buffer_bytes)
      : poller_(poller),
        worker_(worker),
        sockets_(config.port, buffer_bytes),
        member_(sockets_, config.receive_depth, config.on_loss) {
    worker_.Run([this] { poller_.Add(member_); });
  }
  ~SocketQueuePair() override {
    worker_.Run([this] { poller_.Remove(member_); });
  }

  LocalPort port() const override { return sockets_.port(); }
  EngineCounters counters() const override {
    const DestinationSockets::Counts counts = sockets_.counts();
    return {.drops = {{Drop::kSocketOverflow, counts.kernel_drops},
                      {Drop::kReaderBlocking, counts.blocked_drops},
                      {Drop::kDiscarded, counts.discarded}},
            .joined_on = sockets_.joined_on(),
            .failed_reassemblies_before = host_drops_.failed_reassemblies,
            .reverse_path_drops_before = host_drops_.reverse_path,
            .nic_losses_before = host_drops_.in_nics};
  }
  bool FollowNetwork() override { return sockets_.FollowNetwork(); }

  absl::Status ToInit() override { return sockets_.Open(); }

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
    sockets_.Close();
  }

  SocketPoller& poller_;
  WorkerContext& worker_;
  const IpDrops host_drops_ = IpDrops::Read();
  DestinationSockets sockets_;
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

class SocketDevice final : public UnpinnedDevice {
 public:
  explicit SocketDevice(int buffer_bytes) : buffer_bytes_(buffer_bytes) {}

  bool has_clock() const override { return true; }

  absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) override {
    UniqueFd epoll(epoll_create1(EPOLL_CLOEXEC));
    if (!epoll.valid()) return SystemError(errno, "cannot create an epoll instance");
    return std::make_unique<SocketSource>(std::move(epoll), worker, buffer_bytes_);
  }

 private:
  const int buffer_bytes_;
};

}  // namespace

std::unique_ptr<Device> OpenSocketDevice(int buffer_bytes) {
  return std::make_unique<SocketDevice>(buffer_bytes);
}

}  // namespace rdmad::udp

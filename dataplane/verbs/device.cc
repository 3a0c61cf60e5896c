#include "dataplane/verbs/device.h"

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"
#include "dataplane/verbs/completion_queues.h"
#include "dataplane/verbs/discovery.h"
#include "dataplane/verbs/errors.h"
#include "dataplane/verbs/event_monitor.h"
#include "dataplane/verbs/queue_pair.h"

namespace rdmad::verbs {
namespace {

class VerbsRegistration final : public Registration {
 public:
  explicit VerbsRegistration(MemoryRegionHandle handle) : handle_(std::move(handle)) {}
  uint32_t lkey() const override { return handle_->lkey; }

 private:
  const MemoryRegionHandle handle_;
};

class VerbsDomain final : public ProtectionDomain {
 public:
  explicit VerbsDomain(DomainHandle handle) : handle_(std::move(handle)) {}
  ibv_pd* get() const { return handle_.get(); }

  absl::StatusOr<std::unique_ptr<Registration>> Register(std::span<std::byte> memory) override {
    MemoryRegionHandle region(
        ibv_reg_mr(handle_.get(), memory.data(), memory.size(), IBV_ACCESS_LOCAL_WRITE));
    if (region == nullptr) return PinningError(errno, "cannot register memory", memory.size());
    return std::make_unique<VerbsRegistration>(std::move(region));
  }

 private:
  const DomainHandle handle_;
};

class VerbsSource final : public CompletionSource {
 public:
  VerbsSource(std::unique_ptr<CompletionQueues> queues, EventMonitor& events, uint32_t max_depth)
      : queues_(std::move(queues)), events_(events), max_depth_(max_depth) {}

  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& domain,
                                                             QueuePairConfig config) override {
    if (std::max(config.receive_depth, config.send_depth) > max_depth_) {
      return absl::InvalidArgumentError(
          absl::StrFormat("the receive and send depths are %d and %d, but a queue of this device "
                          "holds at most %d; lower them",
                          config.receive_depth, config.send_depth, max_depth_));
    }
    return VerbsQueuePair::Create(static_cast<VerbsDomain&>(domain).get(), *queues_, events_,
                                  std::move(config));
  }

  Polled Poll(std::span<Completion> out) override {
    const size_t count = queues_->Poll(out);
    return {.count = count, .active = count > 0};
  }

  // Posting has already rung the device's doorbell.
  void Flush() override {}

  void Arm() override { queues_->Arm(); }
  Sleep NextSleep() const override { return queues_->NextSleep(); }
  void Wake() override { queues_->Wake(); }

 private:
  const std::unique_ptr<CompletionQueues> queues_;
  EventMonitor& events_;
  const uint32_t max_depth_;
};

class VerbsDevice final : public Device {
 public:
  VerbsDevice(ContextHandle context, const DeviceLimits& limits,
              std::unique_ptr<EventMonitor> events)
      : context_(std::move(context)), limits_(limits), events_(std::move(events)) {}

  absl::StatusOr<std::unique_ptr<ProtectionDomain>> CreateDomain() override {
    DomainHandle domain(ibv_alloc_pd(context_.get()));
    if (domain == nullptr) return SystemError(errno, "cannot allocate a protection domain");
    return std::make_unique<VerbsDomain>(std::move(domain));
  }

  absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) override {
    RDMAD_ASSIGN_OR_RETURN(
        auto queues,
        CompletionQueues::Create(context_.get(), limits_.completion_queue_entries, worker));
    return std::make_unique<VerbsSource>(std::move(queues), *events_, limits_.queue_depth);
  }

 private:
  const ContextHandle context_;
  const DeviceLimits limits_;
  const std::unique_ptr<EventMonitor> events_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const std::string& name) {
  RDMAD_ASSIGN_OR_RETURN(ContextHandle context, OpenContext(name));
  RDMAD_ASSIGN_OR_RETURN(const DeviceLimits limits, QueryLimits(context.get()));
  RDMAD_ASSIGN_OR_RETURN(auto events, EventMonitor::Start(context.get()));
  return std::make_unique<VerbsDevice>(std::move(context), limits, std::move(events));
}

}  // namespace rdmad::verbs

#include "dataplane/engines/verbs/device.h"

#include <unistd.h>
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "dataplane/engines/verbs/capabilities.h"
#include "dataplane/engines/verbs/completion_queues.h"
#include "dataplane/engines/verbs/discovery.h"
#include "dataplane/engines/verbs/errors.h"
#include "dataplane/engines/verbs/event_monitor.h"
#include "dataplane/engines/verbs/port_counters.h"
#include "dataplane/engines/verbs/queue_pair.h"
#include "dataplane/engines/verbs/raw_queue_pair.h"
#include "dataplane/engines/verbs/removal.h"

namespace rdmad::verbs {
namespace {

class VerbsRegistration final : public Registration {
 public:
  VerbsRegistration(MemoryRegionHandle handle, const std::byte* start, uint64_t iova)
      : handle_(std::move(handle)), start_(start), iova_(iova) {}

  uint32_t lkey() const override { return handle_->lkey; }
  uint32_t rkey() const override { return handle_->rkey; }
  // A chosen address holds for local requests too.
  uint64_t AddressOf(const std::byte* byte) const override { return iova_ + (byte - start_); }

 private:
  const MemoryRegionHandle handle_;
  const std::byte* const start_;
  const uint64_t iova_;
};

class VerbsDomain final : public ProtectionDomain {
 public:
  explicit VerbsDomain(DomainHandle handle) : handle_(std::move(handle)) {}
  ibv_pd* get() const { return handle_.get(); }

  absl::StatusOr<std::unique_ptr<Registration>> Register(std::span<std::byte> memory,
                                                         const MemoryAccess& access) override {
    unsigned flags = IBV_ACCESS_LOCAL_WRITE;
    if (access.remote_write) flags |= IBV_ACCESS_REMOTE_WRITE;
    if (access.remote_read) flags |= IBV_ACCESS_REMOTE_READ;
    if (access.on_demand) flags |= IBV_ACCESS_ON_DEMAND;
    if (access.relaxed_ordering) flags |= IBV_ACCESS_RELAXED_ORDERING;
    const uint64_t iova = access.iova.value_or(reinterpret_cast<uintptr_t>(memory.data()));
    RDMAD_RETURN_IF_ERROR(CheckIovaFitsPages(iova, memory.data(), sysconf(_SC_PAGESIZE)));
    MemoryRegionHandle region(
        ibv_reg_mr_iova2(handle_.get(), memory.data(), memory.size(), iova, flags));
    if (region == nullptr) return PinningError(errno, "cannot register memory", memory.size());
    return std::make_unique<VerbsRegistration>(std::move(region), memory.data(), iova);
  }

 private:
  const DomainHandle handle_;
};

class VerbsSource final : public CompletionSource {
 public:
  VerbsSource(std::unique_ptr<CompletionQueues> queues, const VerbsQueuePair::Shared& device,
              const DeviceLimits& limits)
      : queues_(std::move(queues)), device_(device), limits_(limits) {}

  absl::StatusOr<std::unique_ptr<QueuePair>> CreateQueuePair(ProtectionDomain& domain,
                                                             QueuePairConfig config) override {
    if (std::max(config.receive_depth, config.send_depth) > limits_.queue_depth) {
      return absl::InvalidArgumentError(
          absl::StrFormat("the receive and send depths are %d and %d, but a queue of this device "
                          "holds at most %d; lower them",
                          config.receive_depth, config.send_depth, limits_.queue_depth));
    }
    ibv_pd* const handle = static_cast<VerbsDomain&>(domain).get();
    if (config.transport == TransportType::kUdp) {
      return CreateRawQueuePair(handle, *queues_, device_.events, config);
    }
    if (config.asked.gather_ranges > limits_.gather_ranges) {
      return InvalidField(
          "options.gather_ranges",
          absl::StrFormat(
              "options.gather_ranges is %d, but this device gathers at most %d; lower it",
              config.asked.gather_ranges, limits_.gather_ranges));
    }
    return VerbsQueuePair::Create(handle, *queues_, device_, std::move(config));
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
  const VerbsQueuePair::Shared device_;
  const DeviceLimits limits_;
};

class VerbsDevice final : public Device {
 public:
  VerbsDevice(ContextHandle context, const DeviceLimits& limits,
              std::unique_ptr<EventMonitor> events)
      : context_(std::move(context)),
        presence_(*context_->device),
        limits_(limits),
        capabilities_(QueryCapabilities(context_.get())),
        events_(std::move(events)) {}

  bool is_removed() const override { return presence_.is_removed(); }
  Quirks quirks() const override { return capabilities_.quirks; }
  PortTally Tally(uint8_t port_number, Clock::duration age) override {
    const std::lock_guard lock(talliers_mutex_);
    return talliers_.try_emplace(port_number, ibv_get_device_name(context_->device), port_number)
        .first->second.Read(age);
  }
  bool has_clock() const override { return capabilities_.clock.has_value(); }
  absl::Status CheckOnDemandPaging(TransportType transport, bool one_sided) const override {
    return verbs::CheckOnDemandPaging(capabilities_, transport, one_sided);
  }

  absl::StatusOr<std::unique_ptr<ProtectionDomain>> CreateDomain() override {
    DomainHandle domain(ibv_alloc_pd(context_.get()));
    if (domain == nullptr) return SystemError(errno, "cannot allocate a protection domain");
    return std::make_unique<VerbsDomain>(std::move(domain));
  }

  absl::StatusOr<std::unique_ptr<CompletionSource>> CreateSource(WorkerContext& worker) override {
    RDMAD_ASSIGN_OR_RETURN(
        auto queues, CompletionQueues::Create(context_.get(), limits_.completion_queue_entries,
                                              capabilities_.clock, worker));
    return std::make_unique<VerbsSource>(
        std::move(queues),
        VerbsQueuePair::Shared{*events_, reuse_, capabilities_.peer_reads, capabilities_.quirks},
        limits_);
  }

 private:
  const ContextHandle context_;
  const Presence presence_;
  const DeviceLimits limits_;
  const Capabilities capabilities_;
  const std::unique_ptr<EventMonitor> events_;
  ReuseTrial reuse_;
  std::mutex talliers_mutex_;
  std::map<uint8_t, PortTallier> talliers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const std::string& name) {
  RDMAD_ASSIGN_OR_RETURN(ContextHandle context, OpenContext(name));
  RDMAD_ASSIGN_OR_RETURN(const DeviceLimits limits, QueryLimits(context.get()));
  RDMAD_ASSIGN_OR_RETURN(auto events, EventMonitor::Start(context.get()));
  return std::make_unique<VerbsDevice>(std::move(context), limits, std::move(events));
}

}  // namespace rdmad::verbs
